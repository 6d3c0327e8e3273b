#include "exec/shim/named_run.h"

#include <unistd.h>

#include "exec/job_setting.h"

namespace tidemark {
namespace {

constexpr Seconds kPatienceAtStart{1};
constexpr std::size_t kHandedOverWithARun = 20;

// The daemon stores only so much of anyone's.
void cut_command(std::vector<std::string>& command) {
  constexpr std::size_t kMostBytes = 1000;
  std::size_t room = kMostBytes;
  for (auto word = command.begin(); word != command.end(); room -= word++->size() + 1) {
    if (word->size() < room) continue;
    *word = cut_at_word(*word + ' ', room > 0 ? room - 1 : 0);
    command.erase(word + 1, command.end());
    return;
  }
}

// What the daemon is told is redacted even where the caller's own report is not.
Redactor redactor_for_daemon(const Command& command) {
  Redactor redactor = redactor_of_our_variables();
  redactor.add_from_command(command.arguments);
  return redactor;
}

}  // namespace

NamedRun::NamedRun(const std::string& name, const std::string& socket, const WrapOptions& run)
    : run_{new_run_id(), name, iso_8601(std::chrono::system_clock::now()), socket},
      redactor_(redactor_for_daemon(run.command)),
      progress_(socket, run_.introduction(), run.meter, {}, redactor_) {
  std::string expected;
  if (progress_.connect()) {
    expected = progress_.ask({{"ask", "expect"}, {"job", name}}, kPatienceAtStart).value_or("");
  } else if (local_) {  // There may still be a daemon by the end.
    local_file_ = local_->begin(run_).value_or(Fd());
    expected = local_->expected_of(name);
  }
  if (expected.empty()) return;
  if (auto relay = OutputRelay::open(expected)) relay_.emplace(*std::move(relay));
}

void NamedRun::accompany(WrapOptions& options) {
  options.companions.push_back(&progress_);
  if (!relay_) return;
  options.companions.push_back(&*relay_);
  options.command.descriptors = relay_->descriptors();
}

Status NamedRun::record(RunRecord record) {
  if (record.resources && record.resources->top_processes.size() > TreeOptions().kept_processes)
    record.resources->top_processes.resize(TreeOptions().kept_processes);
  redactor_.hide_in(record);
  cut_command(record.command);
  Json result = progress_.result(record);
  if (relay_) result["record"]["expect_met"] = relay_->finish();
  Status handed = progress_.hand_over(result);
  if (!is_settled(handed)) return keep_locally(result["record"]);
  if (local_file_) local_->remove(run_.run_id);
  if (handed && local_) local_->hand_over(run_.socket, kHandedOverWithARun);
  return handed;
}

Status NamedRun::keep_locally(const Json& record) {
  if (!local_) return fail("no daemon can take it, and {}", local_.error().message);
  if (!local_file_) local_file_ = TRY(local_->begin(run_));
  return LocalRuns::end(local_file_, record);
}

}  // namespace tidemark
