#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "daemon/event_loop.h"
#include "daemon/peer.h"
#include "daemon/watchdog/watchdog.h"

namespace tidemark {

// The ledger and the watchdog on a thread of their own, so that neither the disk nor a reader
// delays a job. Writes go in batches, and before any later question. Those that fail are kept and
// tried again. Every callback but a question's or a task's own runs on the loop.
class Archive {
 public:
  struct Filing {
    StoredRun run;
    // After the first try. An error is a refusal, unless its code is EAGAIN. With ENOSPC, too many
    // are kept already.
    std::function<void(const Status&)> on_tried = [](const Status&) {};
    // Once it is in the ledger. It was there already if it is not `fresh`.
    std::function<void(bool fresh)> on_stored = [](bool) {};
  };
  using Question = std::function<Reply(Ledger&)>;
  using Task = std::function<Reply(Watchdog&)>;
  using Deliver = std::function<void(const Letter&)>;

  Archive(EventLoop& loop, Watchdog watchdog);
  ~Archive() { close(); }

  void file(Filing filing);
  void save_state(const JobKey& job, const JobState& state);
  void ask(Question question, Respond respond);
  // The same, for a question that needs the watchdog.
  void consult(Task task, Respond respond);
  // Changes are made in order with filings. The reply waits until this one is stored, and is a 503
  // if it could not be yet.
  void change(Task task, Respond respond = [](const Reply&) {});
  void tell(std::function<void(Watchdog&)> change);
  // From now on, each letter is handed over when it is due. Outbox::settle must follow.
  void deliver_with(Deliver deliver);
  // Writes what is pending, and stops.
  void close();

  [[nodiscard]] Count write_errors() const { return write_errors_; }
  [[nodiscard]] Count unwritten_runs() const { return unwritten_runs_; }

 private:
  struct Work {
    std::vector<std::function<void(Watchdog&)>> changes;
    std::vector<std::pair<Task, Respond>> questions;
    bool closing = false;
  };

  void add(const std::function<void(Work&)>& change);
  void work();
  Work await_work();
  Reply perform(const Task& task);
  void take(Filing filing);
  void write();
  void send_letters();

  EventLoop& loop_;
  std::mutex mutex_;
  std::condition_variable woken_;
  Work pending_;
  bool has_news_ = false;
  std::atomic<Count> write_errors_ = 0;
  std::atomic<Count> unwritten_runs_ = 0;

  // The thread's own.
  Watchdog watchdog_;
  Deliver deliver_;
  std::vector<std::function<void(const Status&)>> on_tried_;
  std::vector<std::function<void()>> on_stored_;
  bool failing_ = false;
  std::thread thread_;
};

}  // namespace tidemark
