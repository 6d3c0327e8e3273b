#include "exec/shim/named_run.h"

#include <unistd.h>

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
    : header_(RunHeader::of({geteuid(), Origin::cli, name}, "cli", wall_clock())),
      socket_(socket),
      redactor_(redactor_for_daemon(run.command)),
      progress_(socket, {header_}, run.supervision.meter, {}, redactor_) {
  std::string expected;
  if (progress_.connect()) {
    expected = progress_.ask_expected(kPatienceAtStart);
  } else if (local_) {  // There may still be a daemon by the end.
    local_file_ = local_->begin(header_, socket_).value_or(Fd());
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
  redact(record, redactor_);
  cut_command(record.command);
  if (relay_) record.expect_met = relay_->finish();
  const Run run{header_, std::move(record)};
  Status handed = progress_.hand_over(run);
  if (!is_settled(handed)) return keep_locally(run);
  if (local_file_) local_->spool().remove(header_.run_id);
  if (handed && local_) local_->hand_over(socket_, kHandedOverWithARun);
  return handed;
}

Status NamedRun::keep_locally(const Run& run) {
  if (!local_) return fail("no daemon can take it, and {}", local_.error().message);
  if (!local_file_) local_file_ = TRY(local_->begin(header_, socket_));
  TRY(Spool::add(local_file_, {.result = RunResult{run}}));
  return sync_path(path_of(local_file_));
}

}  // namespace tidemark
