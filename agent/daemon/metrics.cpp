#include <limits>

#include "daemon/exposition.h"
#include "daemon/overview.h"
#include "report/json.h"

namespace tidemark {
namespace {

// Families with a sample for each job, or for each DAG.
class JobExposition : public Exposition {
 public:
  JobExposition(const JobViews& jobs, bool of_dags) : jobs_(jobs), of_dags_(of_dags) {}

  // `visit` is given each job, and a function that adds a sample with one more label or none.
  template <typename Visit>
  void of_jobs(const char* name, MetricType type, const char* help, Visit visit) {
    const std::string kind = of_dags_ ? "dag_" : "job_";
    family((kind + name).c_str(), type, help);
    for (const auto& entry : jobs_)
      if ((entry.first.origin == Origin::dag) == of_dags_)
        visit(entry.second,
              [&](double value, const char* label = nullptr,
                  const char* labelled = "") -> ClientMetric& {
                const JobKey& key = entry.first;
                Labels labels{{kind + "name", key.name}};
                if (key.origin == Origin::cli)
                  labels.push_back({"owner", std::to_string(key.owner)});
                else if (key.origin != Origin::config && !of_dags_)
                  labels.push_back({"origin", name_of(key.origin)});
                if (label != nullptr) labels.push_back({label, labelled});
                return add(value, std::move(labels));
              });
  }

  // A gauge for each job that has a measured run, or for which a bridge has reported the figure.
  using Total = double (*)(const JobTotals&);
  void of_measured(const char* name, const char* help, Total measured, Total reported = nullptr) {
    of_jobs(name, MetricType::Gauge, help, [&](const JobView& job, auto sample) {
      if (job.totals == nullptr) return;
      if (job.totals->last_measured.measured)
        sample(measured(*job.totals));
      else if (reported != nullptr && reported(*job.totals) >= 0)
        sample(reported(*job.totals));
    });
  }

  template <typename Figure>
  void of_live(const char* name, const char* help, Figure figure) {
    of_jobs(name, MetricType::Gauge, help, [&](const JobView& job, auto sample) {
      if (job.live) sample(static_cast<double>(figure(*job.live)));
    });
  }

 private:
  const JobViews& jobs_;
  bool of_dags_;
};

void add_resources(JobExposition& out) {
  out.of_jobs("cpu_seconds_total", MetricType::Counter, "CPU time of the job's finished runs.",
              [](const JobView& job, auto sample) {
                if (job.totals == nullptr) return;
                if (const double cpu = job.totals->reported.cpu; cpu >= 0)
                  sample(cpu, "mode", "reported");
                if (!job.totals->last_measured.measured) return;
                sample(job.totals->cpu_user, "mode", "user");
                sample(job.totals->cpu_system, "mode", "system");
              });
  out.of_measured("peak_rss_bytes", "The highest summed RSS of any run.",
                  [](const JobTotals& all) { return all.peak_rss; });
  out.of_measured(
      "peak_memory_bytes", "The highest peak memory of any run.",
      [](const JobTotals& all) { return all.peak_memory; },
      [](const JobTotals& all) { return all.reported.memory; });
  out.of_measured(
      "last_run_cpu_seconds", "CPU time of the last measured run.",
      [](const JobTotals& all) {
        return all.last_measured.cpu_user + all.last_measured.cpu_system;
      },
      [](const JobTotals& all) { return all.last_reported.cpu; });
  out.of_measured("last_run_max_rss_bytes", "Peak summed RSS of the last measured run.",
                  [](const JobTotals& all) { return all.last_measured.max_rss; });
  out.of_measured(
      "last_run_max_memory_bytes", "Peak memory of the last measured run.",
      [](const JobTotals& all) { return all.last_measured.max_memory; },
      [](const JobTotals& all) { return all.last_reported.memory; });
  out.of_live("live_cpu_seconds", "CPU time so far of the runs under way.",
              [](const LiveUse& use) { return use.cpu_seconds; });
  out.of_live("live_cpu_cores", "CPUs that those runs used in their last interval.",
              [](const LiveUse& use) { return use.cpu_percent / 100; });
  out.of_live("live_rss_bytes", "Their summed RSS, at its highest in that interval.",
              [](const LiveUse& use) { return use.rss; });
  out.of_live("live_memory_bytes", "Their memory, at its highest in that interval.",
              [](const LiveUse& use) { return use.memory; });
}

void fill_histogram(const JobTotals& totals, ClientMetric::Histogram& histogram) {
  histogram.sample_sum = totals.duration_sum;
  for (std::size_t i = 0; i < totals.durations.size(); ++i) {
    histogram.sample_count += totals.durations.at(i);
    histogram.bucket.push_back(
        {histogram.sample_count, i < kDurationBounds.size()
                                     ? kDurationBounds.at(i)
                                     : std::numeric_limits<double>::infinity()});
  }
}

void add_runs(JobExposition& out) {
  // Success and failure stand at 0 from the start, so that the first of each shows as an increase.
  out.of_jobs("runs_total", MetricType::Counter, "Finished runs, by outcome.",
              [](const JobView& job, auto sample) {
                for (std::size_t i = 0; i < kOutcomeNames.size(); ++i)
                  if (const Count runs = job.totals != nullptr ? job.totals->runs.at(i) : 0;
                      runs > 0 || i < 2)
                    sample(static_cast<double>(runs), "outcome", kOutcomeNames.at(i));
              });
  out.of_jobs("duration_seconds", MetricType::Histogram, "Wall time of finished runs.",
              [](const JobView& job, auto sample) {
                if (job.totals != nullptr && job.totals->duration_sum > 0)
                  fill_histogram(*job.totals, sample(0).histogram);
              });
  out.of_jobs("last_success_timestamp_seconds", MetricType::Gauge, "When the last success ended.",
              [](const JobView& job, auto sample) {
                if (job.totals != nullptr && job.totals->last_success_at > 0)
                  sample(job.totals->last_success_at);
              });
  out.of_jobs("next_run_timestamp_seconds", MetricType::Gauge, "When the job is next due.",
              [](const JobView& job, auto sample) {
                if (job.next_due) sample(unix_time(*job.next_due));
              });
  out.of_jobs("running", MetricType::Gauge, "Runs under way.",
              [](const JobView& job, auto sample) { sample(static_cast<double>(job.running)); });
  out.of_jobs("paused", MetricType::Gauge, "Present while the job is paused.",
              [](const JobView& job, auto sample) {
                if (job.paused) sample(1);
              });
}

void add_conditions(JobExposition& out) {
  out.of_jobs("condition", MetricType::Gauge, "Present while the watchdog has it open.",
              [](const JobView& job, auto sample) {
                if (job.watched == nullptr) return;
                for (const Symptom& symptom : job.watched->state.open)
                  sample(1, "condition", name_of(symptom.condition()));
              });
  out.of_jobs("silenced", MetricType::Gauge, "Present while the job's alerts are held back.",
              [now = Moment(std::chrono::system_clock::now())](const JobView& job, auto sample) {
                if (job.watched != nullptr && job.watched->state.is_silenced(now)) sample(1);
              });
}

void add_health(Exposition& out, const Health& health) {
  const auto count = [](Count number) { return static_cast<double>(number); };
  out.family("agent_info", MetricType::Gauge, "The version, and the source that measures runs.");
  out.add(1, {{"version", TIDEMARK_VERSION}, {"source", health.has_ebpf ? "ebpf" : "proc"}});
  out.single("agent_start_time_seconds", MetricType::Gauge, "When the daemon started.",
             health.started_at);
  out.single("agent_live_trees", MetricType::Gauge, "Trees that eBPF is following.",
             count(health.live_trees));
  out.single("agent_inexact_runs_total", MetricType::Counter,
             "Trees of eBPF whose totals were not exact.", count(health.inexact_runs));
  out.single("agent_lost_events_total", MetricType::Counter,
             "Events that did not fit in the ring buffer.", count(health.lost_events));
  out.single("ledger_write_errors_total", MetricType::Counter, "Failed writes to the ledger.",
             count(health.ledger_write_errors));
  out.single("ledger_unwritten_runs", MetricType::Gauge, "Finished runs that wait to be written.",
             count(health.unwritten_runs));
  out.single("config_last_reload_successful", MetricType::Gauge,
             "0 while a bad reload has left the old configuration in force.",
             health.last_reload_succeeded ? 1 : 0);
  out.single("config_reload_failures_total", MetricType::Counter, "Reloads that were refused.",
             count(health.failed_reloads));
  out.single("reports_waiting", MetricType::Gauge, "Reports that no reporter has confirmed yet.",
             count(health.waiting_reports));
  out.single("reports_lost_total", MetricType::Counter, "Reports that were given up.",
             count(health.lost_reports));
  out.family("report_failures_total", MetricType::Counter, "Tries to report that failed.");
  for (const auto& [kind, failures] : health.failed_reports)
    out.add(count(failures), {{"reporter", kind}});
}

}  // namespace

std::string format_metrics(const JobViews& jobs, const Health& health) {
  const auto families = [&jobs](bool of_dags) {
    JobExposition out(jobs, of_dags);
    add_runs(out);
    add_resources(out);
    add_conditions(out);
    return out.finish();
  };
  Exposition own;
  add_health(own, health);
  return families(false) + families(true) + own.finish();
}

}  // namespace tidemark
