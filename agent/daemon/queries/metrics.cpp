#include "daemon/queries/job_view.h"
#include "daemon/queries/queries.h"

namespace tidemark {
namespace {

// The families that have samples for each job, or for each DAG.
class JobFamilies {
 public:
  JobFamilies(Exposition& out, const JobViews& all, bool of_dags)
      : out_(out), kind_(of_dags ? "dag" : "job") {
    for (const auto& [key, job] : all.views) {
      if ((key.origin == Origin::dag) != of_dags) continue;
      auto& labels =
          jobs_.emplace_back(&job, Exposition::Labels{{kind_ + "_name", key.name}}).second;
      if (key.origin == Origin::cli)
        labels.push_back({"owner", std::to_string(key.owner)});
      else if (!is_started_by_us(key.origin))
        labels.push_back({"origin", name_of(key.origin)});
    }
  }

  // `visit` is given each job, and adds its samples.
  void family(const char* name, MetricType type, const char* help,
              const std::function<void(const JobView&)>& visit) {
    out_.family(kind_ + '_' + name, type, help);
    for (const auto& [job, labels] : jobs_) {
      labels_ = &labels;
      visit(*job);
    }
  }

  void add(double value) { out_.add(value, *labels_); }
  void add(double value, const char* label, const char* word) {
    Exposition::Labels labels;
    labels.reserve(labels_->size() + 1);
    labels = *labels_;
    labels.push_back({label, word});
    out_.add(value, std::move(labels));
  }
  void add_durations(const JobTotals& totals) {
    out_.add_histogram(kDurationBounds, totals.durations, totals.duration_sum, *labels_);
  }

 private:
  Exposition& out_;
  std::string kind_;
  std::vector<std::pair<const JobView*, Exposition::Labels>> jobs_;
  const Exposition::Labels* labels_ = nullptr;
};

void add_measured(JobFamilies& out) {
  // For each job that has a measured run, or for which a bridge has reported the figure.
  using Total = double (*)(const JobTotals&);
  const auto gauge = [&](const char* name, const char* help, Total measured, Total reported = {}) {
    out.family(name, MetricType::Gauge, help, [&](const JobView& job) {
      if (job.totals->last_measured.measured)
        out.add(measured(*job.totals));
      else if (reported != nullptr && reported(*job.totals) >= 0)
        out.add(reported(*job.totals));
    });
  };
  out.family("cpu_seconds_total", MetricType::Counter, "CPU time of the job's finished runs.",
             [&](const JobView& job) {
               if (const double cpu = job.totals->reported.cpu; cpu >= 0)
                 out.add(cpu, "mode", "reported");
               if (!job.totals->last_measured.measured) return;
               out.add(job.totals->cpu_user, "mode", "user");
               out.add(job.totals->cpu_system, "mode", "system");
             });
  gauge("peak_rss_bytes", "The highest summed RSS of any run.",
        [](const JobTotals& all) { return all.peak_rss; });
  gauge(
      "peak_memory_bytes", "The highest peak memory of any run.",
      [](const JobTotals& all) { return all.peak_memory; },
      [](const JobTotals& all) { return all.reported.memory; });
  gauge(
      "last_run_cpu_seconds", "CPU time of the last measured run.",
      [](const JobTotals& all) {
        return all.last_measured.cpu_user + all.last_measured.cpu_system;
      },
      [](const JobTotals& all) { return all.last_reported.cpu; });
  gauge("last_run_max_rss_bytes", "Peak summed RSS of the last measured run.",
        [](const JobTotals& all) { return all.last_measured.max_rss; });
  gauge(
      "last_run_max_memory_bytes", "Peak memory of the last measured run.",
      [](const JobTotals& all) { return all.last_measured.max_memory; },
      [](const JobTotals& all) { return all.last_reported.memory; });
}

void add_live(JobFamilies& out) {
  const auto gauge = [&](const char* name, const char* help, auto figure) {
    out.family(name, MetricType::Gauge, help, [&](const JobView& job) {
      if (job.live) out.add(static_cast<double>(figure(*job.live)));
    });
  };
  gauge("live_cpu_seconds", "CPU time so far of the runs under way.",
        [](const LiveUse& use) { return use.cpu_seconds.count(); });
  gauge("live_cpu_cores", "CPUs that those runs used in their last interval.",
        [](const LiveUse& use) { return use.cpu_percent / 100; });
  gauge("live_rss_bytes", "Their summed RSS, at its highest in that interval.",
        [](const LiveUse& use) { return use.rss_bytes; });
  gauge("live_memory_bytes", "Their memory, at its highest in that interval.",
        [](const LiveUse& use) { return use.memory_bytes; });
}

void add_runs(JobFamilies& out) {
  // Each stands at 0 from the start: increase() does not count a series' first value.
  out.family("runs_total", MetricType::Counter, "Finished runs, by outcome.",
             [&](const JobView& job) {
               for (std::size_t i = 0; i < job.totals->runs.size(); ++i)
                 out.add(static_cast<double>(job.totals->runs.at(i)), "outcome",
                         name_of(static_cast<Outcome>(i)));
             });
  out.family("duration_seconds", MetricType::Histogram, "Wall time of finished runs.",
             [&](const JobView& job) {
               if (job.totals->durations != JobTotals().durations) out.add_durations(*job.totals);
             });
  out.family("last_success_timestamp_seconds", MetricType::Gauge, "When the last success ended.",
             [&](const JobView& job) {
               if (job.totals->last_success_at > 0) out.add(job.totals->last_success_at);
             });
  out.family("next_run_timestamp_seconds", MetricType::Gauge, "When the job is next due.",
             [&](const JobView& job) {
               if (job.next_due) out.add(unix_time(*job.next_due));
             });
  out.family("running", MetricType::Gauge, "Runs under way.",
             [&](const JobView& job) { out.add(static_cast<double>(job.running)); });
  out.family("paused", MetricType::Gauge, "Present while the job is paused.",
             [&](const JobView& job) {
               if (job.paused) out.add(1);
             });
}

void add_conditions(JobFamilies& out) {
  const Moment now = wall_clock();
  out.family("condition", MetricType::Gauge, "Present while the watchdog has it open.",
             [&](const JobView& job) {
               for (const Symptom& symptom : job.watched->state.open)
                 out.add(1, "condition", name_of(symptom.condition()));
             });
  out.family("silenced", MetricType::Gauge, "Present while the job's alerts are held back.",
             [&](const JobView& job) {
               if (job.watched->state.is_silenced(now)) out.add(1);
             });
}

void add_health(Exposition& out, const Core& core, const Health& health) {
  const auto count = [](Count number) { return static_cast<double>(number); };
  out.family("agent_info", MetricType::Gauge, "The version, and the source that measures runs.");
  out.add(1,
          {{"version", TIDEMARK_VERSION}, {"source", core.measuring.has_ebpf() ? "ebpf" : "proc"}});
  out.single("agent_start_time_seconds", MetricType::Gauge, "When the daemon started.",
             unix_time(health.started_at));
  out.single("agent_live_trees", MetricType::Gauge, "Trees that eBPF is following.",
             count(core.measuring.live_trees()));
  out.single("agent_inexact_runs_total", MetricType::Counter,
             "Trees of eBPF whose totals were not exact.", count(core.measuring.inexact_runs()));
  out.single("agent_lost_events_total", MetricType::Counter,
             "Events that did not fit in the ring buffer.", count(core.measuring.lost_events()));
  out.single("ledger_write_errors_total", MetricType::Counter, "Failed writes to the ledger.",
             count(core.store.write_errors()));
  out.single("ledger_unwritten_runs", MetricType::Gauge, "Finished runs that wait to be written.",
             count(core.store.unwritten_runs()));
  out.single("state_damaged_files", MetricType::Gauge,
             "State files that were found damaged, and lie in the state's folder 'damaged'.",
             count(list_folder(core.state.damaged()).size()));
  out.single("config_last_reload_successful", MetricType::Gauge,
             "0 while a bad reload has left the old configuration in force.",
             health.last_reload_succeeded ? 1 : 0);
  out.single("config_reload_failures_total", MetricType::Counter, "Reloads that were refused.",
             count(health.failed_reloads));

  out.family("report_failures_total", MetricType::Counter, "Tries to report that failed.");
  for (const auto& [kind, failures] : health.failed_reports)
    out.add(count(failures), {{"reporter", name_of(kind)}});
}

std::string format_job_metrics(const JobViews& jobs, const Outbox& outbox) {
  Exposition out;
  out.single("reports_waiting", MetricType::Gauge, "Reports that no reporter has confirmed yet.",
             static_cast<double>(outbox.size()));
  out.single("reports_lost_total", MetricType::Counter, "Reports that were given up.",
             static_cast<double>(outbox.lost()));
  for (const bool of_dags : {true, false}) {
    JobFamilies families(out, jobs, of_dags);
    add_runs(families);
    add_measured(families);
    add_live(families);
    add_conditions(families);
  }
  return out.finish();
}

class Metrics final : public Feature {
 public:
  Metrics(const Core& core, const Features& features, std::function<Health()> health)
      : core_(core), features_(features), health_(std::move(health)) {
    core.router.on(op::metrics, [this](const Caller&, Nothing, const Respond<PlainText>& respond) {
      scrape(respond);
    });
  }

  void configure(const Config& config) override {
    exports_user_jobs_ = config.web.export_user_jobs;
  }

 private:
  // The families that grow with the number of jobs are written off the loop.
  void scrape(const Respond<PlainText>& respond) const {
    Exposition own;
    add_health(own, core_, health_());
    for (const auto& feature : features_) feature->add_metrics(own);
    const auto is_wanted = [all = exports_user_jobs_, self = geteuid()](const JobKey& key) {
      return all || key.owner == self;
    };
    core_.store.consult(
        [jobs = JobViews::snapshot(core_, is_wanted),
         text = own.finish()](const Watchdog& watchdog) mutable -> Result<PlainText> {
          jobs.complete(watchdog);
          return PlainText{format_job_metrics(jobs, watchdog.store().outbox()) + text};
        },
        respond);
  }

  Core core_;
  const Features& features_;
  std::function<Health()> health_;
  bool exports_user_jobs_ = false;
};

}  // namespace

std::unique_ptr<Feature> open_metrics(const Core& core, const Features& features,
                                      std::function<Health()> health) {
  return std::make_unique<Metrics>(core, features, std::move(health));
}

}  // namespace tidemark
