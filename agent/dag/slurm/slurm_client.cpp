#include "dag/slurm/slurm_client.h"

#include <algorithm>
#include <array>

#include "base/units.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

// Slurm's commands give up by themselves after its MessageTimeout, which is 10 to 100 s.
constexpr Seconds kLongestSlurmCall{180};
constexpr Seconds kBetweenLooksAtCall{0.25};

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return lower.find(lower_case(phrase)) != std::string::npos;
  });
}

}  // namespace

SlurmCall::SlurmCall(Command command)
    : program_(command.arguments.front()),
      process_(Subprocess::start(std::move(command), {.timeout = kLongestSlurmCall})) {}

std::optional<Result<std::string>> SlurmCall::answer() {
  if (!process_) return tl::unexpected(process_.error());
  if (const auto status = process_->poll()) {
    if (status == 0) return process_->output();
    return tl::unexpected(complaint());
  }
  // sbatch would retry for two minutes, in which no job could be followed or cancelled.
  if (const Error so_far = complaint(); classify_trouble(so_far) == SlurmTrouble::cluster_full)
    return tl::unexpected(so_far);
  if (now() >= process_->deadline()) return fail("{} timed out", program_);
  return std::nullopt;
}

Instant SlurmCall::next_look() const {
  return process_ ? std::min<Instant>(process_->deadline(), now() + kBetweenLooksAtCall) : now();
}

Result<std::string> SlurmCall::await_answer() {
  for (;; wait_readable({}, now() + Seconds(0.002)))
    if (auto given = answer()) return *std::move(given);
}

Error SlurmCall::complaint() const {
  const std::string text = process_->errors();
  const std::string prefix = program_ + ": error: ";
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, "\n"))
    lines.emplace_back(line.substr(line.starts_with(prefix) ? prefix.size() : 0));
  return {program_ + ": " + (lines.empty() ? "failed" : printable(join(lines, "; "), 1000))};
}

SlurmTrouble classify_trouble(const Error& error) {
  if (mentions_any(error.message,
                   {"Unable to contact slurm controller", "timed out", "Zero Bytes were",
                    "Connection re", "Transport endpoint", "standby mode", "Communication conn",
                    "Message send failure", "Message receive failure", "missing socket",
                    "Rate limit exceeded", "Connection closed"}))
    return SlurmTrouble::outage;
  if (mentions_any(error.message, {"MaxSubmit", "GrpSubmit"})) return SlurmTrouble::user_full;
  if (mentions_any(error.message, {"sleeping and retrying", "temporarily"}))
    return SlurmTrouble::cluster_full;
  return SlurmTrouble::refusal;
}

bool SlurmListing::was_lost() const {
  return state == "NODE_FAIL" || state == "BOOT_FAIL" || state == "PREEMPTED";
}

bool SlurmListing::has_ended() const {
  constexpr std::array kEnds{"COMPLETED", "FAILED",   "CANCELLED",
                             "TIMEOUT",   "DEADLINE", "OUT_OF_MEMORY"};
  return was_lost() || std::ranges::count(kEnds, state) > 0;
}

// A job that may go to several partitions shows the reason of only one of them.
bool SlurmListing::is_over_limits() const {
  if (state != "PENDING" || partition.find(',') != std::string::npos) return false;
  const bool limit_of_one_job =
      mentions_any(reason, {"QOSMax", "AssocMax"}) && mentions_any(reason, {"PerJob", "PerNode"});
  return limit_of_one_job || reason.starts_with("QOSMin") || reason == "PartitionTimeLimit" ||
         reason == "PartitionNodeLimit" || reason == "MaxMemPerLimit";
}

bool may_be_about_memory(std::string_view refusal) {
  return mentions_any(refusal, {"mem"}) || refusal.find("node configuration") != std::string::npos;
}

std::string parse_job_id(const std::string& answer) {
  return answer.substr(0, answer.find_first_not_of("0123456789"));
}

std::vector<std::string> squeue_arguments(uid_t user) {
  return {"squeue",
          "--noheader",
          "--all",
          "--states=all",
          "--format=%i|%T|%j|%r|%m|%P",
          fmt::format("--user={}", user)};
}

SlurmQueue parse_slurm_queue(std::string_view text) {
  SlurmQueue queue;
  for (const std::string_view line : split(text, "\n"))
    if (const auto cells = split(line, "|"); cells.size() >= 4 && to_number(cells[0]))
      queue[std::string(cells[2])] = {
          std::string(cells[0]), std::string(cells[1]), std::string(cells[3]),
          std::string(cells.size() > 4 ? cells.back() : ""),
          cells.size() > 5 ? parse_size(cells[cells.size() - 2]).value_or(0) : 0};
  return queue;
}

}  // namespace tidemark
