#include "daemon/watchdog/wording.h"

#include <algorithm>

namespace tidemark {
namespace {

constexpr std::size_t kOutputInReport = 16 * 1024;
constexpr std::size_t kProgramsAtPeak = 3;

// Gives the end of the text, cut at the start of a UTF-8 character.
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

constexpr auto kVerbOfCondition = std::to_array<std::string_view>(
    {"missed a run", "failed", "is stuck", "was slow", "ended too soon", "went over budget"});

std::string as_time(double seconds) { return format_duration(Seconds(seconds)); }
std::string as_size(double bytes) { return format_size(static_cast<Bytes>(bytes)); }

std::string due_time(const Symptom& symptom, const Expectation& expected) {
  const WallTime due = whole_second(from_unix_time(symptom.value));
  return expected.schedule ? expected.schedule->format(due) : iso_8601(due);
}

std::string size_in_words(const RunFacts& run) {
  const auto size = run.size();
  if (!size) return "";
  std::vector<std::string> parts;
  if (size->duration) parts.push_back(format_duration(*size->duration));
  if (size->cpu_seconds) parts.push_back(format_duration(*size->cpu_seconds) + " of CPU");
  if (size->max_memory_bytes)
    parts.push_back(format_size(*size->max_memory_bytes) + " at its peak");
  if (parts.empty()) return "";
  std::vector<std::string> makers;
  makers.reserve(run.peak.size());
  for (const PeakMaker& program : run.peak)
    makers.push_back(program.name + ' ' + format_size(program.bytes));
  const char* took = size->duration ? "took" : "used";
  const auto& used = run.run->resources;
  return fmt::format(". The run {} {}{}{}", run.run->outcome ? took : "has so far taken",
                     join(parts, ", "), makers.empty() ? "" : " (" + join(makers, ", ") + ')',
                     !used || used->exact ? "" : "; these are not exact");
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

std::string explain(const Symptom& symptom, const WatchedJob& job) {
  const Expectation& expected = job.expected;
  const auto compare = [&](fmt::format_string<std::string, std::string> sentence, auto unit) {
    return fmt::format(sentence, unit(symptom.value), unit(symptom.limit));
  };
  switch (symptom.cause) {
    using enum Symptom::Cause;
    case overdue:
      return fmt::format("it was due at {}, and has not started", due_time(symptom, expected));
    case failures:
      return symptom.value > 1 ? fmt::format("{:.0f} attempts in a row failed", symptom.value)
                               : "an attempt failed";
    case expect:
      return fmt::format("its output lacks '{}'",
                         job.config->redactor()(expected.rules.expect.value_or("")));
    case still_running:
      return "it has been running for over " + as_time(symptom.limit);
    case max_duration:
      return compare("it took {}, over its maxDuration of {}", as_time);
    case usual_duration:
      return compare("it took {}, where its recent runs allow {}", as_time);
    case min_duration:
      return compare("it took {}, under its minDuration of {}", as_time);
    case cpu_budget:
      return compare("it used {} of CPU, over its budget of {}", as_time);
    case usual_cpu:
      return compare("it used {} of CPU, where its recent runs allow {}", as_time);
    case memory_budget:
      return compare("its memory peaked at {}, over its budget of {}", as_size);
    case usual_memory:
      return compare("its memory peaked at {}, where its recent runs allow {}", as_size);
  }
  return "";
}

AlertText AlertText::opening(const Symptom& symptom, const WatchedJob& job, const RunFacts& run) {
  const Condition condition = symptom.condition();
  AlertText text{name_of(condition), kVerbOfCondition.at(static_cast<std::size_t>(condition)),
                 explain(symptom, job)};
  if (const auto reason = run.run ? run.run->fail_reason() : std::nullopt;
      reason && reason != "failure")
    text.detail += fmt::format(" ({})", printable(*reason, 300));
  return text;
}

AlertText AlertText::recovery(std::span<const Condition> closed, const Expectation& expected) {
  AlertText text{"recovered", "recovered"};
  for (const Condition condition : closed) text.recovered_from.emplace_back(name_of(condition));
  text.detail = "it is clear of " + join(text.recovered_from, " and ");
  if (!expected.schedule && std::ranges::count(closed, Condition::missed) > 0)
    text.detail += ", and has no schedule now";
  return text;
}

AlertText AlertText::notice(const std::string& text) {
  return {"notice", "needs attention", printable(text, 1000)};
}

std::string AlertText::summary(const RunFacts& run) const {
  return fmt::format("{}: {}{}", verb, detail, size_in_words(run));
}

}  // namespace tidemark
