// The one read model: what the list of jobs and the metrics are both made from.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "config/config.h"
#include "daemon/watchdog/watched_job.h"
#include "store/ledger/job_history.h"

namespace tidemark {

// Summed over a job's runs that are under way.
struct LiveUse {
  double cpu_seconds = 0;
  double cpu_percent = 0;
  Bytes rss = 0;
  Bytes memory = 0;
};

struct JobView {
  std::shared_ptr<const JobConfig> config;  // Null for a job that something else runs.
  bool paused = false;
  std::optional<WallTime> next_due;
  std::shared_ptr<const DagConfig> dag;
  std::size_t running = 0;
  std::optional<LiveUse> live;
  // The ledger's and the watchdog's, so for their thread alone. There they are never null.
  const JobTotals* totals = nullptr;
  const WatchedJob* watched = nullptr;

  [[nodiscard]] bool is_monitored() const { return !config || config->monitoring.enabled; }
};

using JobViews = std::map<JobKey, JobView>;

struct Health {
  bool has_ebpf = false;
  Count live_trees = 0;
  Count inexact_runs = 0;
  Count lost_events = 0;
  Count ledger_write_errors = 0;
  Count unwritten_runs = 0;
  Count damaged_files = 0;
  bool last_reload_succeeded = true;
  Count failed_reloads = 0;
  std::map<std::string, Count> failed_reports;  // By kind of reporter.
  Count waiting_reports = 0;
  Count lost_reports = 0;
  double started_at = 0;
};

// In Prometheus's text format. DAGs have families of their own.
std::string format_metrics(const JobViews& jobs, const Health& health);

}  // namespace tidemark
