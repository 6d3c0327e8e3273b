#include "dag/slurm/slurm_jobs.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "dag/slurm/slurm_submitter.h"

namespace tidemark {
namespace {

// A sample lists all of a site's jobs.
constexpr Seconds kBetweenSamples{60};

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

void SlurmJobs::cancel(std::size_t task) {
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
    SlurmRecord record(*job.launch->config, "");
    record.overrule(*job.abandoned, job.why_abandoned);
    if (!job.barred)
      record.overrule(*job.abandoned, fmt::format("Slurm job {} was not seen to end",
                                                  job.id.empty() ? name : job.id));
    report(entry, record, events);
    job.launch.reset();
    if (job.barred && (job.phase == Phase::unsent || job.cancel == Cancel::heard)) forget(entry);
  }
}

// Nothing goes while an earlier run's command may be running: it could be the same task.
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

const Launch& SlurmJobs::launch_of(const std::string& name) const { return *jobs_.at(name).launch; }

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

// What is learned or raised has a margin, and may be more than Slurm can give.
bool SlurmJobs::ask_for_less(Launch& launch, std::string_view refusal) const {
  const bool may_be_memory =
      is_about_memory(refusal) || refusal.find("node configuration") != std::string_view::npos;
  const auto less = may_be_memory ? less_memory(launch, largest_node_mb_) : std::nullopt;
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
  if (listing != nullptr && job.launch)
    reporter_.listed(entry.first, job.submitted_at, *listing, folders_);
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
  }  // Or else it has come to the controller after all, and the next listing will tell.
  return true;
}

// Without a listing the controller has forgotten the job, and its record is all there is to go by.
void SlurmJobs::conclude(Entry& entry, const SlurmListing* listing, TaskEvents& events) {
  const auto& [name, job] = entry;
  const bool never_ran = folders_.bar(name);
  SlurmRecord record(*job.launch->config, folders_.record(name));
  const bool lost = listing != nullptr ? listing->was_lost() : !record.came_back();
  const std::string loss = fmt::format("Slurm lost job {} ({})", job.id.empty() ? name : job.id,
                                       listing != nullptr ? listing->state : "no longer listed");
  if (lost)
    record.overrule(Outcome::failure, loss);
  else if (listing != nullptr)
    record.heed(*listing, folders_.slurm_errors(name));
  if (listing != nullptr && record.record().limit == Limit::max_memory && !record.came_back()) {
    // A site's default may be for each CPU, and squeue does not tell.
    const Amounts& grant = job.launch->grant;
    const Amount cpus = amount_of(grant, kMemoryMb) > 0 ? 1 : amount_of(grant, kCpuSlots);
    outgrown_[job.launch->task] =
        static_cast<Amount>(listing->memory / kMiB) * std::max<Amount>(cpus, 1);
  }

  const bool succeeded = record.record().outcome == Outcome::success;
  if (job.abandoned && (never_ran || !succeeded))
    record.overrule(*job.abandoned, job.why_abandoned);
  if (!succeeded && !job.abandoned && !stopped_) {
    if (job.adopted) return submit_again(entry, 0, events);
    if (lost && job.losses < kMostLosses) {
      events.noted(fmt::format("{}; '{}' was submitted again", loss, job.launch->config->id));
      return submit_again(entry, job.losses + 1, events);
    }
  }
  report(entry, record, events);
  forget(entry);
}

void SlurmJobs::submit_again(Entry& entry, int losses, TaskEvents& events) {
  pass_on_output(entry, events);
  events.queued(entry.second.launch->task, kWaitsForSbatch);
  enqueue(*std::move(entry.second.launch), losses);
  forget(entry);
}

void SlurmJobs::report(const Entry& entry, const SlurmRecord& record, TaskEvents& events) {
  const auto& [name, job] = entry;
  pass_on_output(entry, events);
  const SlurmPlace place = folders_.place(name).value_or(SlurmPlace{.job_id = job.id});
  const auto sample = folders_.sample(name);
  reporter_.ended(name, job.submitted_at, place, *record.record().outcome, sample);
  events.ended(job.launch->task, record.placed(job.submitted_at, place, sample));
}

void SlurmJobs::pass_on_output(const Entry& entry, TaskEvents& events) const {
  folders_.pour_output(entry.first, [&](std::string_view out, std::string_view err) {
    events.wrote(entry.second.launch->task, out, err);
  });
}

void SlurmJobs::forget(const Entry& entry) {
  reporter_.lost(entry.first);
  folders_.remove(entry.first);
  jobs_.erase(jobs_.find(entry.first));
}

}  // namespace tidemark
