#include "daemon/store_thread.h"

#include <algorithm>

#include "base/log.h"

namespace tidemark {
namespace {

constexpr Seconds kRetryPause{2};
// Beyond this a failing ledger's runs are left to the spool, and to the next start.
constexpr std::size_t kMostUnwritten = 2000;

}  // namespace

Result<WatchedStore> WatchedStore::open(const std::string& ledger_path) {
  WatchedStore opened{TRY(Store::open(ledger_path))};
  opened.watchdog = TRY(Watchdog::open(*opened.store));
  return opened;
}

StoreThread::StoreThread(EventLoop& loop, WatchedStore state)
    : loop_(loop), state_(std::move(state)), thread_([this] { work(); }) {}

void StoreThread::tell(std::function<void(Watchdog&)> change) {
  const std::scoped_lock lock(mutex_);
  pending_.changes.push_back(std::move(change));
  woken_.notify_one();
}

void StoreThread::file(Filing filing) {
  tell([this, filing = std::move(filing)](Watchdog&) mutable { take(std::move(filing)); });
}

void StoreThread::deliver_with(Deliver deliver) {
  tell([this, deliver = std::move(deliver)](Watchdog&) { deliver_ = deliver; });
}

void StoreThread::add_question(Question question) {
  const std::scoped_lock lock(mutex_);
  pending_.questions.push_back(std::move(question));
  woken_.notify_one();
}

void StoreThread::close() {
  tell([this](Watchdog&) { closing_ = true; });
  if (thread_.joinable()) thread_.join();
}

StoreThread::Work StoreThread::await_work() {
  Seconds longest = failing_ ? kRetryPause : std::chrono::days(1);
  if (const auto due = store_.outbox().next_due(); due && deliver_)
    longest = std::clamp(*due - watchdog_.now(), Seconds::zero(), longest);
  std::unique_lock lock(mutex_);
  woken_.wait_for(lock, longest, [this] { return !pending_.empty(); });
  return std::exchange(pending_, {});
}

void StoreThread::work() {
  while (!closing_) {
    const Work work = await_work();
    for (const auto& change : work.changes) change(watchdog_);
    write();
    send_notifications();
    for (const Question& question : work.questions) loop_.post(question(watchdog_));
  }
  std::ignore = store_.ledger().checkpoint();  // If it fails, the log stays, with nothing lost.
}

void StoreThread::take(Filing filing) {
  Result<bool> fresh = fail("the ledger cannot be written");
  if (!failing_ || store_.unwritten_runs() < kMostUnwritten)
    fresh = store_.file(std::move(filing.run));
  else if (store_.has_run(filing.run.job, filing.run.run.run_id).value_or(false))
    fresh = false;
  if (!fresh)
    return loop_.post([refusal = fresh.error(), tried = std::move(filing.on_tried)] {
      tried(tl::unexpected(refusal));
    });
  on_tried_.push_back(std::move(filing.on_tried));
  // A shim repeats its result while the ledger fails, and those callbacks must not pile up.
  if (*fresh || !failing_)
    on_stored_.emplace_back(std::bind_front(std::move(filing.on_stored), *fresh));
}

void StoreThread::write() {
  const Status stored = store_.must_commit() ? store_.commit() : Status();
  if (stored && failing_) log_info("the ledger can be written again");
  if (!stored && !failing_)
    log_error(stored.error().message +
              "; jobs go on, and their runs are kept until it can be written");
  failing_ = !stored;
  write_errors_ += failing_ ? 1 : 0;
  unwritten_runs_ = store_.unwritten_runs();
  if (stored && !on_stored_.empty())
    loop_.post([callbacks = std::exchange(on_stored_, {})] {
      for (const auto& callback : callbacks) callback();
    });
  if (on_tried_.empty()) return;
  const Status tried =
      stored ? Status() : fail(ErrorKind::unavailable, "{}", stored.error().message);
  loop_.post([tried, callbacks = std::exchange(on_tried_, {})] {
    for (const auto& callback : callbacks) callback(tried);
  });
}

// Notifications are sent even if they could not be stored, so that a full disk silences no alert.
void StoreThread::send_notifications() {
  if (!deliver_) return;
  const auto config_of = [this](const JobKey& key) {
    const WatchedJob* job = watchdog_.find(key);
    return job != nullptr ? job->config : nullptr;
  };
  for (Notification& due : store_.outbox().take_due(config_of, watchdog_.now()))
    loop_.post([deliver = deliver_, notification = std::move(due)] { deliver(notification); });
}

}  // namespace tidemark
