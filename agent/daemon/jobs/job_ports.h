// The interfaces through which Jobs reaches the clock, processes and the disk. Tests fake them.
#pragma once

#include "config/config.h"
#include "daemon/event_loop.h"
#include "store/ledger/job_history.h"

namespace tidemark {

class JobClock {
 public:
  using OnAlarm = std::function<void(bool was_set)>;

  virtual ~JobClock() = default;
  [[nodiscard]] virtual Moment now() const = 0;
  // The delay is kept whatever is done to the wall clock meanwhile.
  [[nodiscard]] virtual EventLoop::Wait after(Seconds delay, EventLoop::Callback callback) = 0;
  // Replaces the one alarm. It rings at that time, or sooner if the wall clock is set.
  virtual void set_alarm(std::optional<WallTime> time, OnAlarm on_alarm) = 0;
};

// Starts and ends runs. Jobs::run_ended() must follow for each run that is started or skipped.
class Launcher {
 public:
  virtual ~Launcher() = default;
  // Does ahead of time all that comes before the command, so that many can start at once.
  virtual void prepare(const JobConfig& job, const RunHeader& header) = 0;
  // Undoes prepare(), if it was called, for a run that will not start now.
  virtual void call_off(const std::string& run_id) = 0;
  virtual void start(const JobConfig& job, const RunHeader& header) = 0;
  // Files a slot that did not run.
  virtual void skip(const JobConfig& job, const RunHeader& header, const std::string& why) = 0;
  // Records that a run waits to start at about `until`, so that the next daemon can resume it.
  virtual void note_wait(const RunHeader& header, Moment until) = 0;
  // Gives how many runs were under way.
  virtual std::size_t cancel(const JobKey& job) = 0;
  [[nodiscard]] virtual bool is_running(const JobKey& job) const = 0;
};

// Saves what Jobs must still know after a restart of the daemon.
class JobMemory {
 public:
  virtual ~JobMemory() = default;
  virtual void save_state(const JobKey& job, const JobState& state) = 0;
  // Records that every slot up to `time` has been dealt with.
  virtual void save_tick(WallTime time) = 0;
  [[nodiscard]] virtual std::optional<WallTime> last_tick() const = 0;
  // Whether the disk is refusing writes, so that a run might start and leave no trace.
  [[nodiscard]] virtual bool is_failing() const = 0;
};

// A run that an earlier daemon had taken on, and not filed.
struct LeftRun {
  RunHeader header;
  std::optional<Moment> waits_until;  // If it has yet to be started or skipped.
};

}  // namespace tidemark
