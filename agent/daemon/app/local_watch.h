// The watchdog of a host with no daemon.
#pragma once

#include "daemon/store_thread.h"
#include "exec/shim/local_runs.h"
#include "store/state_folder.h"

namespace tidemark {

class LocalWatch {
 public:
  struct Checked {
    std::size_t jobs = 0;
    std::size_t runs = 0;         // Runs that have ended since the last check.
    std::size_t undelivered = 0;  // Notifications that wait for the next check.
    AlertList alerts;
  };

  using Change = std::function<void(Watchdog&)>;

  // Fails if another process has the local state folder open.
  static Result<LocalWatch> open();

  [[nodiscard]] Watchdog& watchdog() const { return *ledger_.watchdog; }
  // Takes in the runs that were left for it, makes the change if there is one, checks, and tries
  // each notification that is waiting. With no configuration the built-in rules apply.
  Result<Checked> check(std::optional<Config> found, const Change& change) &&;

 private:
  LocalWatch(LocalRuns runs, StateFolder state, WatchedStore ledger)
      : runs_(std::move(runs)), state_(std::move(state)), ledger_(std::move(ledger)) {}

  Result<std::size_t> take_runs();
  Status deliver(const std::function<void(Watchdog&)>& afterwards);

  LocalRuns runs_;
  StateFolder state_;
  WatchedStore ledger_;
};

}  // namespace tidemark
