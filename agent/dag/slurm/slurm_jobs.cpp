#include "dag/slurm/slurm_jobs.h"

#include <algorithm>

#include "base/json.h"
#include "batch/tally.h"
#include "dag/slurm/slurm_submitter.h"

namespace tidemark {
namespace {

// Samples are rare, since each lists all of a site's jobs.
constexpr Seconds kBetweenSamples{60};
// How often a task is submitted again when the cluster has lost it.
constexpr int kMostLosses = 3;

// What a task's record gains on Slurm: docs/slurm.md.
struct Placement {
  Moment submitted_at;
  std::optional<std::string> batch_job;
  std::optional<std::string> node;
  std::optional<std::string> queue;
  std::optional<PoolSample> pool_sample;
};
JSON_FIELDS(Placement, submitted_at, batch_job, node, queue, pool_sample)

// Reads what `agent run` wrote. Anything but a whole record gives a failure with no `started_at`.
RunRecord record_from_node(const TaskConfig& task, std::string_view written) {
  RunRecord record = from_json<RunRecord>(written).value_or(RunRecord());
  if (!record.started_at || !record.duration) record = {.command = task.command};
  // Only Slurm or the runner can tell that a job was cancelled.
  if (record.outcome != Outcome::success && record.outcome != Outcome::timeout)
    record.outcome = Outcome::failure;
  return record;
}

void overrule(RunRecord& record, Outcome outcome, std::optional<std::string> error) {
  record.outcome = outcome;
  record.error = std::move(error);
}

// Slurm's verdict overrides the node's: a task that Slurm ended may well have exited with 0.
void apply_verdict(RunRecord& record, const SlurmListing& job, std::string_view slurm_errors) {
  // Where Slurm polls memory and has no cgroups, the job is only FAILED or CANCELLED.
  const bool was_polled_out =
      job.state != "COMPLETED" &&
      slurm_errors.find("Exceeded job memory limit") != std::string_view::npos;
  if (job.state == "OUT_OF_MEMORY" || was_polled_out) {
    record.limit = Limit::max_memory;
    overrule(record, Outcome::failure, fmt::format("Slurm job {} ran out of memory", job.id));
  } else if (job.state == "TIMEOUT" || job.state == "DEADLINE") {
    record.limit = Limit::timeout;
    overrule(record, Outcome::timeout, fmt::format("Slurm job {} reached its time limit", job.id));
  } else if (job.state == "CANCELLED") {
    overrule(record, Outcome::cancelled, fmt::format("Slurm job {} was cancelled", job.id));
  } else if (!record.started_at) {
    overrule(record, Outcome::failure,
             fmt::format("Slurm job {} left no record: its node must have the working folder, "
                         "the state folder and --slurm-agent",
                         job.id));
  }
}

// A pending job may list several partitions.
BatchJob job_in_queue(const std::string& partitions, const std::string& id, Moment submitted_at) {
  return {.queue = "slurm-" + partitions.substr(0, partitions.find(',')),
          .id = id,
          .submitted_at = submitted_at};
}

void start_at(const SlurmPlace& place, BatchJob& job) {
  job.started_at = place.started_at;
  job.node = domain_of(place.node).empty() ? place.host : place.node;
}

}  // namespace

// A name ends in the time at which it was given.
SlurmJobs::SlurmJobs(SlurmJobFolders folders, bool resuming, Amount largest_node_mb)
    : folders_(std::move(folders)), adopting_(resuming), largest_node_mb_(largest_node_mb) {
  for (const std::string& name : folders_.jobs())
    if (const auto time = to_number(name.substr(name.rfind('.') + 1)))
      jobs_[name] = {.submitted_at = decltype(last_named_)(std::chrono::microseconds(*time)),
                     .phase = Phase::unsure};
}

void SlurmJobs::add(Launch launch) {
  // The site's default was too little, and no record came back to tell what would do.
  if (outgrown_.contains(launch.task) && amount_of(launch.grant, kMemoryMb) == 0)
    launch.grant[kMemoryMb] = 2 * outgrown_[launch.task];
  const std::string stem = job_name_stem(*launch.config);
  const auto left = std::ranges::find_if(jobs_, [&](const Entry& entry) {
    return adopting_ && !entry.second.launch && entry.first.starts_with(stem) &&
           !folders_.is_barred(entry.first);
  });
  if (left == jobs_.end()) return enqueue(std::move(launch), 0);
  left->second.launch = std::move(launch);
  left->second.adopted = true;
}

void SlurmJobs::enqueue(Launch launch, int losses) {
  using std::chrono::microseconds;
  last_named_ =
      std::max(last_named_ + microseconds(1), std::chrono::floor<microseconds>(wall_clock()));
  const std::string name =
      job_name_stem(*launch.config) + std::to_string(last_named_.time_since_epoch().count());
  jobs_[name] = {.launch = std::move(launch), .submitted_at = last_named_, .losses = losses};
}

void SlurmJobs::abandon(Entry& entry, Outcome outcome) {
  entry.second.abandoned = outcome;
  entry.second.barred = folders_.bar(entry.first);
}

void SlurmJobs::cancel(TaskIndex task) {
  for (Entry& entry : jobs_)
    if (const Job& job = entry.second; job.launch && job.launch->task == task && !job.abandoned)
      abandon(entry, Outcome::cancelled);
}

bool SlurmJobs::stop_starting() {
  if (std::exchange(stopped_, true)) return false;
  for (Entry& entry : jobs_)
    if (!entry.second.abandoned && folders_.bar(entry.first)) abandon(entry, Outcome::skipped);
  return true;
}

// A job that Slurm may still have keeps its folder, by which the next run finds and cancels it.
void SlurmJobs::settle_abandoned(bool all, TaskEvents& events) {
  for (auto next = jobs_.begin(); next != jobs_.end();) {
    Entry& entry = *next++;
    auto& [name, job] = entry;
    const bool cancel_is_due =
        job.phase == Phase::sending || (!job.id.empty() && job.cancel == Cancel::untried);
    const bool settled = all || (job.barred && !cancel_is_due);
    if (!job.launch || !job.abandoned || !settled) continue;
    RunRecord record{.command = job.launch->config->command,
                     .outcome = job.abandoned,
                     .error = job.why_abandoned};
    if (!job.barred)
      record.error =
          fmt::format("Slurm job {} was not seen to end", job.id.empty() ? name : job.id);
    report(entry, std::move(record), events);
    job.launch.reset();
    if (job.barred && (job.phase == Phase::unsent || job.cancel == Cancel::heard)) forget(entry);
  }
}

// Nothing is submitted while an earlier run's command may be running: it could be the same task.
std::optional<std::string> SlurmJobs::next_to_submit() const {
  const Entry* oldest = nullptr;
  for (const Entry& entry : jobs_) {
    const Job& job = entry.second;
    if (!job.launch && !job.barred) return std::nullopt;
    if (job.phase != Phase::unsent || job.abandoned) continue;
    if (oldest == nullptr || job.submitted_at < oldest->second.submitted_at) oldest = &entry;
  }
  return oldest == nullptr ? std::nullopt : std::optional(oldest->first);
}

void SlurmJobs::submitted(const std::string& name, const Result<std::string>& answer,
                          TaskEvents& events) {
  Entry& entry = *jobs_.find(name);
  Job& job = entry.second;
  if (answer) {
    job.phase = Phase::queued;
    job.id = parse_job_id(*answer);
  } else if (const auto trouble = classify_trouble(answer.error());
             trouble != SlurmTrouble::refusal) {
    job.phase = trouble == SlurmTrouble::user_full ? Phase::unsent : Phase::unsure;
  } else if (job.launch && ask_for_less(*job.launch, answer.error().message)) {
    job.phase = Phase::unsent;
  } else {
    if (job.launch)
      events.ended(job.launch->task, unstarted_record(*job.launch->config, answer.error()));
    forget(entry);
  }
}

// Memory that is learned or raised has a margin, and may be more than Slurm can give.
bool SlurmJobs::ask_for_less(Launch& launch, std::string_view refusal) const {
  if (!may_be_about_memory(refusal)) return false;
  const auto less = less_memory(launch, largest_node_mb_);
  if (less) launch.grant[kMemoryMb] = *less;
  return less.has_value();
}

void SlurmJobs::withdraw_over_limits(Entry& entry, const SlurmListing& listing,
                                     TaskEvents& events) {
  Job& job = entry.second;
  abandon(entry, Outcome::failure);
  job.why_abandoned = fmt::format("Slurm job {} asks for more than partition {} allows ({})",
                                  job.id, listing.partition, listing.reason);
  if (!job.barred || !ask_for_less(*job.launch, listing.reason)) return;
  events.queued(job.launch->task, kWaitsForSbatch);
  enqueue(std::move(*job.launch), job.losses);
  job.launch.reset();
}

Arguments SlurmJobs::ids_to_cancel() const {
  Arguments ids;
  for (const auto& [name, job] : jobs_)
    if (job.abandoned && !job.id.empty() && job.cancel != Cancel::heard) ids.push_back(job.id);
  return ids;
}

void SlurmJobs::tried_to_cancel(const Arguments& ids, bool heard) {
  for (auto& [name, job] : jobs_)
    if (std::ranges::count(ids, job.id) > 0) job.cancel = heard ? Cancel::heard : Cancel::tried;
}

bool SlurmJobs::look_for_records() {
  bool news = false;
  for (auto& [name, job] : jobs_)
    if (job.phase == Phase::queued && !job.has_record && !folders_.record(name).empty())
      news = job.has_record = true;
  return news;
}

bool SlurmJobs::listed(const SlurmQueue& queue, TaskEvents& events) {
  adopting_ = false;
  if (now() >= sample_asked_at_ + kBetweenSamples) {
    folders_.ask_for_sample();
    sample_asked_at_ = now();
  }
  bool news = false;
  for (auto next = jobs_.begin(); next != jobs_.end();) {
    Entry& entry = *next++;
    if (entry.second.phase == Phase::unsent) continue;
    if (!entry.second.launch && !entry.second.abandoned) abandon(entry, Outcome::cancelled);
    const auto listing = queue.find(entry.first);
    news |= follow(entry, listing == queue.end() ? nullptr : &listing->second, events);
  }
  return news;
}

bool SlurmJobs::follow(Entry& entry, const SlurmListing* listing, TaskEvents& events) {
  Job& job = entry.second;
  const bool was_unsure = std::exchange(job.phase, Phase::queued) == Phase::unsure;
  if (listing != nullptr) job.id = listing->id;
  if (listing != nullptr && job.launch) tell_daemon_of_listing(entry, *listing);
  if (listing != nullptr && job.launch && !job.abandoned && listing->is_over_limits()) {
    withdraw_over_limits(entry, *listing, events);
    return true;
  }
  if (listing != nullptr && !listing->has_ended()) {
    const std::string waits_for =
        listing->state == "PENDING"
            ? fmt::format("is pending as Slurm job {} ({})", job.id, listing->reason)
            : "";
    if (job.launch) events.queued(job.launch->task, waits_for);
    return std::exchange(job.waits_for, waits_for) != waits_for;
  }
  if (!job.launch) {
    forget(entry);
  } else if (listing != nullptr || !was_unsure || job.abandoned) {
    conclude(entry, listing, events);
  } else if (folders_.bar(entry.first)) {
    submit_again(entry, job.losses, events);
  }  // Otherwise the job reached the controller after all, and the next listing will show it.
  return true;
}

// Without a listing the controller has forgotten the job, and its record is all there is to go by.
void SlurmJobs::conclude(Entry& entry, const SlurmListing* listing, TaskEvents& events) {
  const auto& [name, job] = entry;
  const bool never_ran = folders_.bar(name);
  RunRecord record = record_from_node(*job.launch->config, folders_.record(name));
  const bool lost = listing != nullptr ? listing->was_lost() : !record.started_at;
  const std::string loss = fmt::format("Slurm lost job {} ({})", job.id.empty() ? name : job.id,
                                       listing != nullptr ? listing->state : "no longer listed");
  if (lost)
    overrule(record, Outcome::failure, loss);
  else if (listing != nullptr)
    apply_verdict(record, *listing, folders_.slurm_errors(name));
  if (listing != nullptr && record.limit == Limit::max_memory && !record.started_at) {
    // A site's default may be for each CPU, and squeue does not tell.
    const Amounts& grant = job.launch->grant;
    const Amount cpus = amount_of(grant, kMemoryMb) > 0 ? 1 : amount_of(grant, kCpuSlots);
    outgrown_[job.launch->task] =
        static_cast<Amount>(listing->memory / kMiB) * std::max<Amount>(cpus, 1);
  }

  const bool succeeded = record.outcome == Outcome::success;
  if (job.abandoned && (never_ran || !succeeded))
    overrule(record, *job.abandoned, job.why_abandoned);
  if (!succeeded && !job.abandoned && !stopped_) {
    if (job.adopted) return submit_again(entry, 0, events);
    if (lost && job.losses < kMostLosses) {
      events.noted(fmt::format("{}; '{}' was submitted again", loss, job.launch->config->id));
      return submit_again(entry, job.losses + 1, events);
    }
  }
  report(entry, std::move(record), events);
  forget(entry);
}

void SlurmJobs::submit_again(Entry& entry, int losses, TaskEvents& events) {
  pass_on_output(entry, events);
  events.queued(entry.second.launch->task, kWaitsForSbatch);
  enqueue(*std::move(entry.second.launch), losses);
  forget(entry);
}

void SlurmJobs::report(Entry& entry, RunRecord record, TaskEvents& events) {
  auto& [name, job] = entry;
  pass_on_output(entry, events);
  const SlurmPlace place = folders_.place(name).value_or(SlurmPlace{.job_id = job.id});
  const auto sample = folders_.sample(name);
  if (!job.shown && !place.partition.empty())
    job.shown = job_in_queue(place.partition, place.job_id, job.submitted_at);
  if (job.shown) {
    if (place.started_at) start_at(place, *job.shown);
    job.shown->pool_sample = sample;
    tell_daemon_of_end(job, name_of(*record.outcome));
  }
  const std::string queue = place.partition.empty() ? "" : "slurm-" + place.partition;
  add_extra_fields(record.extra, Placement{job.submitted_at, unless_empty(place.job_id),
                                           unless_empty(place.node), unless_empty(queue), sample});
  events.ended(job.launch->task, std::move(record));
}

void SlurmJobs::pass_on_output(const Entry& entry, TaskEvents& events) const {
  folders_.pour_output(entry.first, [&](std::string_view out, std::string_view err) {
    events.wrote(entry.second.launch->task, out, err);
  });
}

void SlurmJobs::forget(Entry& entry) {
  if (entry.second.shown) tell_daemon_of_end(entry.second, "lost");
  folders_.remove(entry.first);
  jobs_.erase(jobs_.find(entry.first));
}

void SlurmJobs::tell_daemon_of_listing(Entry& entry, const SlurmListing& listing) {
  if (listing.partition.empty()) return;
  auto& [name, job] = entry;
  const bool is_new = !job.shown;
  if (is_new) job.shown = job_in_queue(listing.partition, listing.id, job.submitted_at);
  // NFS would remember for a minute that a pending job has no place.
  const auto place =
      job.shown->started_at || listing.state == "PENDING" ? std::nullopt : folders_.place(name);
  if (place) start_at(*place, *job.shown);
  if (is_new || place) feed_.note(*job.shown);
}

void SlurmJobs::tell_daemon_of_end(Job& job, const char* status) {
  job.shown->finished_at = wall_clock();
  job.shown->status = Word(status);
  feed_.note(*job.shown);
  job.shown.reset();
}

}  // namespace tidemark
