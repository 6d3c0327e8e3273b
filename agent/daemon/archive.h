#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "daemon/event_loop.h"
#include "daemon/peer.h"
#include "ledger/ledger.h"

namespace tidemark {

// The ledger on a thread of its own, so that neither the disk nor a reader delays a job.
// Writes go in batches, and before any later question. Those that fail are kept and tried again.
// Every callback but a question's own runs on the loop.
class Archive {
 public:
  struct Filing {
    StoredRun run;
    // After the first try. An error is a refusal, unless its code is EAGAIN.
    std::function<void(const Status&)> on_tried = [](const Status&) {};
    // Once it is in the ledger. It was there already if it is not `fresh`.
    std::function<void(bool fresh)> on_stored = [](bool) {};
  };
  using Question = std::function<Reply(Ledger&)>;

  Archive(EventLoop& loop, Ledger ledger);
  ~Archive() { close(); }

  void set_retention(const Retention& retention);
  void file(Filing filing);
  void save_state(const JobKey& job, const JobState& state);
  void ask(Question question, Respond respond);
  // Writes what is pending, and stops.
  void close();

  [[nodiscard]] Count write_errors() const { return write_errors_; }
  [[nodiscard]] Count unwritten_runs() const { return unwritten_runs_; }

 private:
  struct Work {
    std::vector<Filing> filings;
    std::map<JobKey, JobState> states;
    std::deque<std::pair<Question, Respond>> questions;
    Retention retention;
    bool closing = false;
  };

  void add(const std::function<void(Work&)>& change);
  void work();
  void write(Work& work);

  EventLoop& loop_;
  std::mutex mutex_;
  std::condition_variable woken_;
  Work pending_;
  bool has_news_ = false;
  std::atomic<Count> write_errors_ = 0;
  std::atomic<Count> unwritten_runs_ = 0;

  // The thread's own.
  Ledger ledger_;
  std::vector<StoredRun> runs_;
  std::vector<std::function<void(bool)>> on_stored_;
  std::map<JobKey, JobState> states_;
  bool failing_ = false;
  std::thread thread_;
};

}  // namespace tidemark
