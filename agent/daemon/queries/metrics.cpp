// Serves /metrics.

#include "daemon/queries/job_view.h"
#include "daemon/queries/queries.h"

namespace tidemark {
namespace {

Exposition::Labels with_label(const Exposition::Labels& labels, const char* name,
                              const char* value) {
  Exposition::Labels all;
  all.reserve(labels.size() + 1);
  all = labels;
  all.push_back({name, value});
  return all;
}

// Writes the families that have samples for each job, or for each DAG.
class JobFamilies {
 public:
  JobFamilies(Exposition& out, const JobViews& all, bool of_dags)
      : out_(out), kind_(of_dags ? "dag" : "job") {
    for (const auto& [key, job] : all.views) {
      if ((key.origin == Origin::dag) != of_dags) continue;
      Exposition::Labels labels{{kind_ + "_name", key.name}};
      if (key.origin == Origin::cli)
        labels.push_back({"owner", std::to_string(key.owner)});
      else if (!is_started_by_us(key.origin))
        labels.push_back({"origin", name_of(key.origin)});
      jobs_.emplace_back(&job, std::move(labels));
    }
  }

  void add_runs() {
    // Each outcome stands at 0 from the start: increase() does not count a series' first value.
    family("runs_total", MetricType::Counter, "Finished runs, by outcome.");
    for (const auto& [job, labels] : jobs_)
      for (std::size_t i = 0; i < job->totals->runs.size(); ++i)
        out_.add(static_cast<double>(job->totals->runs.at(i)),
                 with_label(labels, "outcome", name_of(static_cast<Outcome>(i))));
    family("duration_seconds", MetricType::Histogram, "Wall time of finished runs.");
    for (const auto& [job, labels] : jobs_)
      if (const JobTotals& all = *job->totals; all.durations != JobTotals().durations)
        out_.add_histogram(kDurationBounds, all.durations, all.duration_sum, labels);
    family("last_success_timestamp_seconds", MetricType::Gauge, "When the last success ended.");
    for (const auto& [job, labels] : jobs_)
      if (job->totals->last_success_at > 0) out_.add(job->totals->last_success_at, labels);
    family("next_run_timestamp_seconds", MetricType::Gauge, "When the job is next due.");
    for (const auto& [job, labels] : jobs_)
      if (job->next_due) out_.add(unix_time(*job->next_due), labels);
    family("running", MetricType::Gauge, "Runs under way.");
    for (const auto& [job, labels] : jobs_) out_.add(static_cast<double>(job->running), labels);
    family("paused", MetricType::Gauge, "Present while the job is paused.");
    for (const auto& [job, labels] : jobs_)
      if (job->paused) out_.add(1, labels);
  }

  void add_measured() {
    family("cpu_seconds_total", MetricType::Counter, "CPU time of the job's finished runs.");
    for (const auto& [job, labels] : jobs_) {
      const JobTotals& all = *job->totals;
      if (all.reported.cpu >= 0) out_.add(all.reported.cpu, with_label(labels, "mode", "reported"));
      if (!all.last_measured.measured) continue;
      out_.add(all.cpu_user, with_label(labels, "mode", "user"));
      out_.add(all.cpu_system, with_label(labels, "mode", "system"));
    }
    gauge("peak_rss_bytes", "The highest summed RSS of any run.",
          [](const JobTotals& all) { return Figures{all.peak_rss}; });
    gauge("peak_memory_bytes", "The highest peak memory of any run.",
          [](const JobTotals& all) { return Figures{all.peak_memory, all.reported.memory}; });
    gauge("last_run_cpu_seconds", "CPU time of the last measured run.", [](const JobTotals& all) {
      return Figures{all.last_measured.cpu_user + all.last_measured.cpu_system,
                     all.last_reported.cpu};
    });
    gauge("last_run_max_rss_bytes", "Peak summed RSS of the last measured run.",
          [](const JobTotals& all) { return Figures{all.last_measured.max_rss}; });
    gauge("last_run_max_memory_bytes", "Peak memory of the last measured run.",
          [](const JobTotals& all) {
            return Figures{all.last_measured.max_memory, all.last_reported.memory};
          });
  }

  void add_live() {
    const auto live_gauge = [&](const char* name, const char* help, auto figure) {
      family(name, MetricType::Gauge, help);
      for (const auto& [job, labels] : jobs_)
        if (job->live) out_.add(static_cast<double>(figure(*job->live)), labels);
    };
    live_gauge("live_cpu_seconds", "CPU time so far of the runs under way.",
               [](const LiveUse& use) { return use.cpu_seconds.count(); });
    live_gauge("live_cpu_cores", "CPUs that those runs used in their last interval.",
               [](const LiveUse& use) { return use.cpu_percent / 100; });
    live_gauge("live_rss_bytes", "Their summed RSS, at its highest in that interval.",
               [](const LiveUse& use) { return use.rss_bytes; });
    live_gauge("live_memory_bytes", "Their memory, at its highest in that interval.",
               [](const LiveUse& use) { return use.memory_bytes; });
  }

  void add_conditions(Moment now) {
    family("condition", MetricType::Gauge, "Present while the watchdog has it open.");
    for (const auto& [job, labels] : jobs_)
      for (const Symptom& symptom : job->watched->state.open)
        out_.add(1, with_label(labels, "condition", name_of(symptom.condition())));
    family("silenced", MetricType::Gauge, "Present while the job's alerts are held back.");
    for (const auto& [job, labels] : jobs_)
      if (job->watched->state.is_silenced(now)) out_.add(1, labels);
  }

 private:
  struct Figures {
    double measured;
    double reported = -1;  // Negative unless a bridge has reported the figure.
  };

  void family(const char* name, MetricType type, const char* help) {
    out_.family(kind_ + '_' + name, type, help);
  }

  // A job that has no measured run gets the reported figure, or else no sample.
  void gauge(const char* name, const char* help, Figures (*figures_of)(const JobTotals&)) {
    family(name, MetricType::Gauge, help);
    for (const auto& [job, labels] : jobs_) {
      const auto [measured, reported] = figures_of(*job->totals);
      if (job->totals->last_measured.measured)
        out_.add(measured, labels);
      else if (reported >= 0)
        out_.add(reported, labels);
    }
  }

  Exposition& out_;
  std::string kind_;
  std::vector<std::pair<const JobView*, Exposition::Labels>> jobs_;
};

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
    families.add_runs();
    families.add_measured();
    families.add_live();
    families.add_conditions(wall_clock());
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
