#include "daemon/watchdog/run_facts.h"

#include <algorithm>

namespace tidemark {
namespace {

constexpr std::size_t kOutputInReport = 16 * 1024;
constexpr std::size_t kProgramsAtPeak = 3;

// From the start of a character.
std::string tail_of(std::string_view text) {
  text.remove_prefix(text.size() - std::min(text.size(), kOutputInReport));
  while (!text.empty() && (text.front() & 0xc0) == 0x80) text.remove_prefix(1);
  return std::string(text);
}

std::vector<PeakMaker> makers_of_peak(const std::vector<ProgramRecord>& programs) {
  std::vector<PeakMaker> makers;
  for (const ProgramRecord& program : programs)
    if (program.peak_share_bytes > 0)
      makers.push_back({printable(program.name, 40), program.peak_share_bytes});
  std::ranges::stable_sort(makers, std::greater(), &PeakMaker::bytes);
  makers.resize(std::min(makers.size(), kProgramsAtPeak));
  return makers;
}

}  // namespace

RunFacts RunFacts::of(const Run& run, const KeptOutput& output) {
  RunFacts facts{ReportedRun{run, run.run_id}, {}, tail_of(output.out()), tail_of(output.err())};
  if (!run.command.empty()) facts.run->command = {join(run.command)};
  if (auto& used = facts.run->resources) {
    facts.peak = makers_of_peak(used->programs);
    used->workers.reset();
  }
  return facts;
}

RunFacts RunFacts::so_far(const std::string& run_id, const RunSize& size) {
  const Resources used{.exact = true,
                       .cpu_total_seconds = std::optional<Seconds>(size.cpu_seconds),
                       .max_memory_bytes = size.memory_bytes};
  return {
      ReportedRun{{.duration = std::optional<Seconds>(size.seconds), .resources = used}, run_id}};
}

std::optional<AlertRun> RunFacts::size() const {
  if (!run) return std::nullopt;
  return AlertRun{run->run_id, run->duration, run->used(&Resources::cpu_total_seconds),
                  run->used(&Resources::max_memory_bytes), peak};
}

Report RunFacts::report(const JobKey& job, ReportEvent event) const {
  return {event, job.name, run, stdout_tail, stderr_tail};
}

EndedRun as_ended(const Run& run) {
  const auto count = [](std::optional<Seconds> time) {
    return time ? std::optional(time->count()) : std::nullopt;
  };
  return {run.run_id,
          *run.outcome,
          *run.started_at,
          {count(run.duration), count(run.used(&Resources::cpu_total_seconds)),
           run.used(&Resources::max_memory_bytes)},
          run.expect_met == false};
}

}  // namespace tidemark
