// The Store and the watchdog on a thread of their own, so that neither the disk nor a reader delays
// a job. Writes go in batches, and before any later question. Those that fail are kept and tried
// again. Tasks run on that thread, and every other callback on the loop.
#pragma once

#include <atomic>
#include <condition_variable>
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
    // Called after the first try to write. An error of the kind `unavailable` means that the run is
    // kept, and will be written later.
    std::function<void(const Status&)> on_tried = [](const Status&) {};
    // Called once the run is in the ledger. `fresh` is false if it was there already.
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
  // Like consult(), for a task that takes the Database.
  template <typename Task, typename Done>
  void query(Task task, Done done) {
    consult([task = std::move(task)](
                Watchdog& watchdog) mutable { return task(watchdog.store().database()); },
            std::move(done));
  }
  // Like consult(), for a change. `done` is called after the commit, with an error if that failed.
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

  // Has `deliver` called with each notification when it is due. Outbox::settle must follow.
  void deliver_with(Deliver deliver);
  // Writes what is pending, and stops.
  void close();

  [[nodiscard]] Count write_errors() const { return write_errors_; }
  [[nodiscard]] Count unwritten_runs() const { return unwritten_runs_; }

 private:
  // A Question runs on the thread, and gives the callback that delivers its answer on the loop.
  using Question = std::function<EventLoop::Callback(Watchdog&)>;
  struct Work {
    std::vector<std::function<void(Watchdog&)>> changes;
    std::vector<Question> questions;

    [[nodiscard]] bool empty() const { return changes.empty() && questions.empty(); }
  };

  template <typename Done, typename Value>
  static EventLoop::Callback hand_to(Done done, Result<Value> result) {
    if constexpr (requires { done.encode(std::move(result)); }) {
      auto reply = done.encode(std::move(result));
      return [done = std::move(done), reply = std::move(reply)]() mutable {
        done.send(std::move(reply));
      };
    } else {
      return [done = std::move(done), result = std::move(result)]() mutable {
        done(std::move(result));
      };
    }
  }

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
  std::atomic<Count> write_errors_ = 0;
  std::atomic<Count> unwritten_runs_ = 0;

  // Only the thread uses these.
  WatchedStore state_;
  Store& store_ = *state_.store;
  Watchdog& watchdog_ = *state_.watchdog;
  Deliver deliver_;
  std::vector<std::function<void(const Status&)>> on_tried_;
  std::vector<std::function<void()>> on_stored_;
  bool failing_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace tidemark
