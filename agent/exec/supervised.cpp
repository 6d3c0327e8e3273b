#include "exec/supervised.h"

#include "measure/remote/remote_tree.h"

namespace tidemark {

Result<Measurement> Measurement::open(const MeasureOptions& options,
                                      std::optional<GroupWitness>* witness) {
  const auto start_witness = [witness] {
    if (witness != nullptr && !*witness) witness->emplace();
  };
  SourceOptions own{.choice = options.source, .adopting = options.adopting};
  if (options.source != SourceChoice::proc && !options.adopting && !options.socket.empty()) {
    if (auto link = DaemonLink::open(options.socket)) {
      auto tree = open_remote_tree(*std::move(link), options.tree, start_witness);
      start_witness();
      if (tree) return Measurement{nullptr, Meter(*std::move(tree), options.series)};
      own.daemon_refusal = tree.error().message;
    }
  }
  start_witness();
  auto source = TRY(open_source(own));
  auto tree = TRY(source->open_tree(options.tree));
  return Measurement{std::move(source), Meter(std::move(tree), options.series)};
}

Supervised::Supervised(Arguments command, const Supervision& terms)
    : terms_(terms), meter_(terms.meter) {
  if (meter_ != nullptr) meter_->tree().expect_root();
  record_ = {.command = std::move(command), .started_at = wall_clock()};
  started_ = now();
}

void Supervised::spawned(const Child& child) {
  root_ = child.pid;
  if (meter_ != nullptr) meter_->tree().spawned(root_);
  if (child.exec_error) {
    record_.error = child.exec_error->message;
    meter_ = nullptr;
  }
  if (meter_ != nullptr) {
    meter_->start(started_);
    limits_.emplace(meter_->tree(), terms_.limits, started_, terms_.ends_its_tree ? root_ : 0);
  }
  pass_on_cancel();
}

bool Supervised::done() const {
  if (!wait_status_ || !limits_) return wait_status_.has_value();
  if (limits_->ending()) return !limits_->still_ending(now());
  return !terms_.wait_tree || asked_to_end_ || meter_->tree().empty();
}

void Supervised::reaped(pid_t pid, int wait_status, const rusage& usage) {
  if (meter_ != nullptr) meter_->tree().reaped(pid, wait_status, usage);
  if (pid == root_ && !wait_status_) wait_status_ = wait_status;
}

void Supervised::update(Instant time) {
  if (!limits_) return;
  if (wait_status_) meter_->tree().update();
  if (!done()) meter_->update(time);  // No reading may lie past the end.
  // Whether a command that has ended by itself was too slow is judged by its final figures.
  if (!done() || meter_->tree().over_memory_limit()) limits_->check(time);
}

Instant Supervised::next_update() const {
  return limits_ ? std::min(meter_->next_update(), limits_->next_check()) : Instant::max();
}

void Supervised::cancel(bool at_once) {
  if (wait_status_ && !(limits_ && limits_->ending())) return;  // The command ended by itself.
  asked_to_end_ = cancelled_ = true;
  killed_ |= at_once;
  pass_on_cancel();
}

void Supervised::pass_on_cancel() {
  if (!cancelled_ || root_ == 0) return;
  if (!limits_)
    kill(root_, SIGKILL);
  else
    killed_ ? limits_->kill(now()) : limits_->cancel(now());
}

void Supervised::abort(std::string error) {
  record_.error = std::move(error);
  if (limits_) limits_->kill(now());
}

// When a limit or a cancel was ending the tree, the run lasts until its last process has ended.
void Supervised::finish_measuring(Instant seen_at, bool was_stopped) {
  const bool is_timed = meter_->finish(
      record_, seen_at, terms_.wait_tree || limits_->ending() ? RunEnd::of_tree : RunEnd::of_root);
  limits_->check_afterwards(is_timed ? record_.duration : std::nullopt,
                            *record_.resources->cpu_total_seconds);
  record_.limit = limits_->passed();
  if (!is_timed && was_stopped)
    record_.resources->notes.emplace_back(
        "the agent was stopped when the command ended, so the wall time is an upper bound");
}

RunRecord Supervised::finish(Instant seen_at, bool was_stopped) {
  record_.end_after(seen_at - started_);
  if (limits_) finish_measuring(seen_at, was_stopped);
  note_wait_status(record_, *wait_status_);
  if (record_.limit)
    record_.outcome = record_.limit == Limit::timeout ? Outcome::timeout : Outcome::failure;
  else if (wait_status_ != 0 || (limits_ && limits_->ending()))
    record_.outcome = asked_to_end_ ? Outcome::cancelled : Outcome::failure;
  else
    record_.outcome = Outcome::success;
  return std::move(record_);
}

int exit_status(const RunRecord& record) {
  constexpr int kSignalled = 128;
  constexpr int kLimited = 124;  // As timeout(1) has it.
  const int status = record.signal ? kSignalled + *record.signal : record.exit_code.value_or(0);
  return status == 0 && record.limit ? kLimited : status;
}

}  // namespace tidemark
