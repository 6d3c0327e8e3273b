#include "daemon/store_thread.h"

#include <algorithm>

#include "base/log.h"

namespace tidemark {
namespace {

constexpr Seconds kRetryPause{2};
// Beyond this a failing ledger's runs are left to the spool, and to the next start.
constexpr std::size_t kMostUnwritten = 2000;

}  // namespace

Archive::Archive(EventLoop& loop, Watchdog watchdog)
    : loop_(loop), watchdog_(std::move(watchdog)), thread_([this] { work(); }) {}

void Archive::add(const std::function<void(Work&)>& change) {
  {
    const std::scoped_lock lock(mutex_);
    change(pending_);
    has_news_ = true;
  }
  woken_.notify_one();
}

void Archive::tell(std::function<void(Watchdog&)> change) {
  add([&](Work& work) { work.changes.push_back(std::move(change)); });
}

void Archive::file(Filing filing) {
  tell([this, filing = std::move(filing)](Watchdog&) mutable { take(std::move(filing)); });
}

void Archive::save_state(const JobKey& job, const JobState& state) {
  tell([job, state](Watchdog& watchdog) { watchdog.set_state(job, state); });
}

void Archive::change(Task task, Respond respond) {
  tell([this, task = std::move(task), respond = std::move(respond)](Watchdog&) mutable {
    on_tried_.emplace_back(
        [reply = perform(task), respond = std::move(respond)](const Status& stored) {
          respond(stored || reply.status >= Reply::bad_request
                      ? reply
                      : Reply::refusal(Reply::unavailable,
                                       "the change holds for now, but a restart would undo it: " +
                                           stored.error().message));
        });
  });
}

void Archive::deliver_with(Deliver deliver) {
  tell([this, deliver = std::move(deliver)](Watchdog&) { deliver_ = deliver; });
}

void Archive::consult(Task task, Respond respond) {
  add([&](Work& work) { work.questions.emplace_back(std::move(task), std::move(respond)); });
}

void Archive::ask(Question question, Respond respond) {
  consult(
      [question = std::move(question)](Watchdog& watchdog) { return question(watchdog.ledger()); },
      std::move(respond));
}

void Archive::close() {
  add([](Work& work) { work.closing = true; });
  if (thread_.joinable()) thread_.join();
}

Archive::Work Archive::await_work() {
  Seconds longest = failing_ ? kRetryPause : std::chrono::days(1);
  if (const auto due = watchdog_.outbox().next_due(); due && deliver_)
    longest = std::clamp(*due - watchdog_.now(), Seconds::zero(), longest);
  std::unique_lock lock(mutex_);
  woken_.wait_for(lock, longest, [this] { return std::exchange(has_news_, false); });
  return std::exchange(pending_, {});
}

void Archive::work() {
  for (bool closing = false; !closing;) {
    Work work = await_work();
    closing = work.closing;
    for (const auto& change : work.changes) change(watchdog_);
    write();
    send_letters();
    for (auto& [task, respond] : work.questions)
      loop_.post([reply = perform(task), answer = std::move(respond)]() mutable {
        answer(std::move(reply));
      });
  }
  std::ignore = watchdog_.ledger().checkpoint();  // If it fails, the log stays, with nothing lost.
}

Reply Archive::perform(const Task& task) try {
  return task(watchdog_);
} catch (const Json::exception& error) {
  return Reply::refusal(Reply::bad_request, error.what());
}

void Archive::take(Filing filing) {
  const JobKey job = filing.run.job;
  const std::string run_id = filing.run.figures.run_id;
  Result<bool> fresh = tl::unexpected(Error{"the ledger cannot be written", ENOSPC});
  if (!failing_ || watchdog_.unwritten_runs() < kMostUnwritten)
    fresh = watchdog_.end_run(std::move(filing.run));
  else if (watchdog_.has_ended(job, run_id).value_or(false))
    fresh = false;
  if (!fresh)
    return loop_.post([refusal = fresh.error(), tried = std::move(filing.on_tried)] {
      tried(tl::unexpected(refusal));
    });
  on_tried_.push_back(std::move(filing.on_tried));
  // A shim asks again and again while the ledger fails.
  if (*fresh || !failing_)
    on_stored_.emplace_back(std::bind_front(std::move(filing.on_stored), *fresh));
}

void Archive::write() {
  const Status stored = watchdog_.must_commit() ? watchdog_.commit() : Status();
  if (stored && failing_) log_info("the ledger can be written again");
  if (!stored && !failing_)
    log_error(stored.error().message +
              "; jobs go on, and their runs are kept until it can be written");
  failing_ = !stored;
  write_errors_ += failing_ ? 1 : 0;
  unwritten_runs_ = watchdog_.unwritten_runs();
  if (stored && !on_stored_.empty())
    loop_.post([callbacks = std::exchange(on_stored_, {})] {
      for (const auto& callback : callbacks) callback();
    });
  if (on_tried_.empty()) return;
  const Status tried = stored ? Status() : tl::unexpected(Error{stored.error().message, EAGAIN});
  loop_.post([tried, callbacks = std::exchange(on_tried_, {})] {
    for (const auto& callback : callbacks) callback(tried);
  });
}

// Also when they could not be stored: a full disk is no time to fall silent.
void Archive::send_letters() {
  if (!deliver_) return;
  for (Letter& due : watchdog_.outbox().take_due(watchdog_.jobs(), watchdog_.now()))
    loop_.post([deliver = deliver_, letter = std::move(due)] { deliver(letter); });
}

}  // namespace tidemark
