// The one read model of jobs, from which both the API's answers and the metrics are made. The loop
// takes a snapshot of what is live, and the store's thread completes it.
#pragma once

#include "daemon/jobs/feature.h"

namespace tidemark {

struct JobView {
  std::shared_ptr<const JobConfig> config;  // Null for a job that something else runs.
  bool paused = false;
  std::optional<WallTime> next_due;
  std::shared_ptr<const DagConfig> dag;
  std::size_t running = 0;
  std::optional<LiveUse> live;
  // These two are set by complete(), and are for the store's thread alone.
  const JobTotals* totals = nullptr;
  const WatchedJob* watched = nullptr;

  static JobView snapshot(const Core& core, const JobKey& key);
  void complete(const JobKey& key, const Watchdog& watchdog);

  [[nodiscard]] bool is_monitored() const { return !config || config->monitoring.enabled; }
  // Call complete() first.
  [[nodiscard]] Job describe(const JobKey& key, Moment now) const;
};

// The views of many jobs.
struct JobViews {
  std::function<bool(const JobKey&)> is_wanted;
  std::map<JobKey, JobView> views;

  static JobViews snapshot(const Core& core, std::function<bool(const JobKey&)> is_wanted);
  // Also adds the jobs that only the watchdog knows.
  void complete(const Watchdog& watchdog);
};

}  // namespace tidemark
