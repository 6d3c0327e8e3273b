// The Store and the watchdog on a thread of their own, so that neither the disk nor a reader delays
// a job. Writes go in batches, and before any later question. Those that fail are kept and tried
// again. Tasks run on that thread, and every other callback on the loop.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "daemon/event_loop.h"
#include "daemon/watchdog/watchdog.h"

namespace tidemark {

// A Store with the watchdog that subscribes to it.
struct WatchedStore {
  std::unique_ptr<Store> store;
  std::unique_ptr<Watchdog> watchdog;

  static Result<WatchedStore> open(const std::string& ledger_path);
};

class StoreThread {
 public:
  struct Filing {
    StoredRun run;
    // After the first try. An error of the kind `unavailable` means that the run is kept, and will
    // be written later.
    std::function<void(const Status&)> on_tried = [](const Status&) {};
    // Once it is in the ledger. It was there already if it is not `fresh`.
    std::function<void(bool fresh)> on_stored = [](bool) {};
  };
  using Deliver = std::function<void(const Notification&)>;

  StoreThread(EventLoop& loop, WatchedStore state);
  ~StoreThread() { close(); }

  void file(Filing filing);
  // Makes a change, in order with filings.
  void tell(std::function<void(Watchdog&)> change);

  // `task` takes the Watchdog and gives a Result. `done` takes that, and may be a Respond.
  template <typename Task, typename Done>
  void consult(Task task, Done done) {
    add_question([task = std::move(task), done = std::move(done)](Watchdog& watchdog) mutable {
      return hand_to(std::move(done), task(watchdog));
    });
  }
  // The same for a task that takes the Database.
  template <typename Task, typename Done>
  void query(Task task, Done done) {
    consult([task = std::move(task)](
                Watchdog& watchdog) mutable { return task(watchdog.store().database()); },
            std::move(done));
  }
  // The same for a change. `done` waits until it is stored, and gets an error if it could not be
  // yet.
  template <typename Task, typename Done>
  void change(Task task, Done done) {
    tell([this, task = std::move(task), done = std::move(done)](Watchdog& watchdog) {
      on_tried_.emplace_back([result = task(watchdog), done](const Status& stored) {
        if (stored || !result) return done(result);
        done(fail("the change holds for now, but a restart would undo it: {}",
                  stored.error().message));
      });
    });
  }

  // From now on, each notification is handed over when it is due. Outbox::settle must follow.
  void deliver_with(Deliver deliver);
  // Writes what is pending, and stops.
  void close();

  [[nodiscard]] Count write_errors() const { return write_errors_; }
  [[nodiscard]] Count unwritten_runs() const { return unwritten_runs_; }

 private:
  // Gives what is then to be done on the loop.
  using Question = std::function<EventLoop::Callback(Watchdog&)>;
  struct Work {
    std::vector<std::function<void(Watchdog&)>> changes;
    std::vector<Question> questions;
    bool closing = false;
  };

  template <typename Done, typename Value>
  static EventLoop::Callback hand_to(Done done, Result<Value> result) {
    if constexpr (requires { done.encode(std::move(result)); })
      return
          [done, reply = done.encode(std::move(result))]() mutable { done.send(std::move(reply)); };
    else
      return [done = std::move(done), result = std::move(result)]() mutable {
        done(std::move(result));
      };
  }

  void add(const std::function<void(Work&)>& change);
  void add_question(Question question);
  void work();
  Work await_work();
  void take(Filing filing);
  void write();
  void send_notifications();

  EventLoop& loop_;
  std::mutex mutex_;
  std::condition_variable woken_;
  Work pending_;
  bool has_news_ = false;
  std::atomic<Count> write_errors_ = 0;
  std::atomic<Count> unwritten_runs_ = 0;

  // The thread's own.
  WatchedStore state_;
  Store& store_ = *state_.store;
  Watchdog& watchdog_ = *state_.watchdog;
  Deliver deliver_;
  std::vector<std::function<void(const Status&)>> on_tried_;
  std::vector<std::function<void()>> on_stored_;
  bool failing_ = false;
  std::thread thread_;
};

}  // namespace tidemark
