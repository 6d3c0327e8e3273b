// The watchdog of a host with no daemon.
#pragma once

#include "daemon/jobs/state_folder.h"
#include "daemon/watchdog/watchdog.h"
#include "store/local_runs.h"

namespace tidemark {

class LocalWatch {
 public:
  struct Checked {
    std::size_t jobs = 0;
    std::size_t runs = 0;         // That had ended since the last check.
    std::size_t undelivered = 0;  // They wait for the next.
    Json alerts;                  // As the API gives them.
  };

  using Change = std::function<void(Watchdog&)>;

  // Only one is open at a time.
  static Result<LocalWatch> open();

  Watchdog& watchdog() { return watchdog_; }
  // Takes in the runs that were left for it, makes the change if there is one, checks, and tries
  // each letter that is waiting. With no configuration the built-in rules apply.
  Result<Checked> check(std::optional<Config> found, const Change& change) &&;

 private:
  LocalWatch(LocalRuns runs, StateFolder state, Watchdog watchdog)
      : runs_(std::move(runs)), state_(std::move(state)), watchdog_(std::move(watchdog)) {}

  Result<std::size_t> take_runs();
  Status take_run(const LocalRun& run);
  Status deliver(const std::function<void(Watchdog&)>& afterwards);

  LocalRuns runs_;
  StateFolder state_;
  Watchdog watchdog_;
};

}  // namespace tidemark
