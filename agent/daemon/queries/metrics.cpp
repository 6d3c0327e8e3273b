#include "daemon/queries/job_exposition.h"
#include "model/json.h"

namespace tidemark {
namespace {

void add_measured(JobExposition& out) {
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

void add_live(JobExposition& out) {
  const auto gauge = [&](const char* name, const char* help, auto figure) {
    out.family(name, MetricType::Gauge, help, [&](const JobView& job) {
      if (job.live) out.add(static_cast<double>(figure(*job.live)));
    });
  };
  gauge("live_cpu_seconds", "CPU time so far of the runs under way.",
        [](const LiveUse& use) { return use.cpu_seconds; });
  gauge("live_cpu_cores", "CPUs that those runs used in their last interval.",
        [](const LiveUse& use) { return use.cpu_percent / 100; });
  gauge("live_rss_bytes", "Their summed RSS, at its highest in that interval.",
        [](const LiveUse& use) { return use.rss; });
  gauge("live_memory_bytes", "Their memory, at its highest in that interval.",
        [](const LiveUse& use) { return use.memory; });
}

void add_runs(JobExposition& out) {
  // Each stands at 0 from the start: increase() does not count a series' first value.
  out.family(
      "runs_total", MetricType::Counter, "Finished runs, by outcome.", [&](const JobView& job) {
        for (std::size_t i = 0; i < kOutcomeNames.size(); ++i)
          out.add(static_cast<double>(job.totals->runs.at(i)), "outcome", kOutcomeNames.at(i));
      });
  out.family("duration_seconds", MetricType::Histogram, "Wall time of finished runs.",
             [&](const JobView& job) {
               if (job.totals->durations != JobTotals().durations)
                 out.add_histogram(kDurationBounds, job.totals->durations,
                                   job.totals->duration_sum);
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

void add_conditions(JobExposition& out) {
  const Moment now = std::chrono::system_clock::now();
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
  out.single("state_damaged_files", MetricType::Gauge,
             "State files that were found damaged, and lie in the state's folder 'damaged'.",
             count(health.damaged_files));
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
  Exposition own;
  add_health(own, health);
  std::string text = own.finish();
  for (const bool of_dags : {true, false}) {
    JobExposition out(jobs, of_dags, text);
    add_runs(out);
    add_measured(out);
    add_live(out);
    add_conditions(out);
  }
  return text;
}

}  // namespace tidemark
