#include "exec/jobserver/forecast.h"

#include <algorithm>

#include "base/units.h"

namespace tidemark {
namespace {

// After this much CPU time or wall time, a large job has outgrown the small ones.
constexpr Seconds kYouthOfCpu{0.02};
constexpr Seconds kYouth{0.1};
constexpr Seconds kShortestCalm{0.25};
// A job that takes longer than this to use so much CPU time may be waiting for one that is paused.
constexpr Seconds kLongestIdleness{2};
constexpr Seconds kCpuOfBusyJob{0.1};
constexpr std::size_t kRememberedJobs = 100;

Bytes with_margin(Bytes size) { return size + size / 10 + kMiB / 4; }

}  // namespace

void MemoryForecast::observe(Instant time, std::span<const JobSample> jobs,
                             std::size_t slots_taken) {
  const Seconds passed = time - std::exchange(time_, time);
  auto before = std::exchange(jobs_, {});
  for (const JobSample& sample : jobs) {
    const auto known = before.extract(sample.pid);
    Job job = known ? known.mapped() : Job{.seen_at = time, .grew_at = time, .busy_at = time};
    job.sample = {sample.pid, sample.memory, std::max(job.sample.peak, sample.peak),
                  std::max(job.sample.cpu, sample.cpu), sample.may_be_paused};
    if (job.paused) {  // A paused job's clocks stand still.
      for (Instant* moment : {&job.grew_at, &job.busy_at}) *moment += passed;
      job.time_paused += passed;
    } else if (job.sample.cpu >= job.cpu_when_busy + kCpuOfBusyJob) {
      job.busy_at = time;
      job.cpu_when_busy = job.sample.cpu;
    }
    if (job.sample.peak > job.grew_to + job.grew_to / 50) {
      job.grew_at = time;
      job.grew_to = job.sample.peak;
    }
    largest_ever_ = std::max(largest_ever_, job.sample.peak);
    jobs_[sample.pid] = job;
  }
  for (const auto& [pid, ended] : before) recent_peaks_.push_back(ended.sample.peak);
  while (recent_peaks_.size() > kRememberedJobs) recent_peaks_.pop_front();

  const std::size_t unseen = slots_taken - std::min(slots_taken, jobs.size());
  if (std::exchange(unseen_, unseen) < unseen) unseen_since_ = time;
}

bool MemoryForecast::is_young(const Job& job) const {
  return job.sample.cpu < kYouthOfCpu && time_ - job.seen_at - job.time_paused < kYouth;
}

// A job has settled once it has kept its size for as long as it grew.
bool MemoryForecast::has_settled(const Job& job) const {
  return time_ - job.grew_at >=
         std::max(kShortestCalm, job.grew_at - job.seen_at - job.time_paused);
}

// What a usual job needs. Unless it was declared, it is unknown until a job has ended or settled.
std::optional<Bytes> MemoryForecast::usual_need() const {
  std::optional<Bytes> usual = declared_;
  const auto count = [&](Bytes peak) {
    if (peak > declared_.value_or(0) || !usual)
      usual = std::max(usual.value_or(0), with_margin(peak));
  };
  std::ranges::for_each(recent_peaks_, count);
  for (const auto& [pid, job] : jobs_)
    if (has_settled(job)) count(job.sample.peak);
  return usual;
}

Bytes MemoryForecast::need_of(const Job& job, std::optional<Bytes> usual) const {
  const bool is_usual = usual && job.sample.peak <= *usual && (declared_ || !is_young(job));
  return is_usual ? *usual : std::max(declared_.value_or(kUnknownJobSize), 2 * job.sample.peak);
}

// The tree may have been read after a job ended, whose slot is still taken.
Bytes MemoryForecast::beside_jobs(Bytes memory) const {
  for (const auto& [pid, job] : jobs_) memory -= std::min(memory, job.sample.memory);
  return memory;
}

std::vector<pid_t> MemoryForecast::choose_jobs_to_pause(Bytes memory) {
  const auto usual = usual_need();
  // A job that has only just started is given the benefit of the doubt, as it was for its token.
  const auto growth_of = [&](const Job& job) {
    const Bytes need = usual && job.sample.peak <= *usual ? *usual : need_of(job, usual);
    return need - std::min(need, job.sample.memory);
  };
  Bytes foreseen = beside_jobs(memory);
  std::vector<Job*> oldest_first;
  for (auto& [pid, job] : jobs_) {
    foreseen += job.sample.memory + (job.sample.may_be_paused ? 0 : growth_of(job));
    oldest_first.push_back(&job);
  }
  std::ranges::stable_sort(oldest_first, {}, &Job::seen_at);

  std::vector<pid_t> chosen;
  bool build_advances = false;
  for (Job* job : oldest_first) {
    const Bytes growth = job->sample.may_be_paused ? growth_of(*job) : 0;
    job->paused = job->sample.may_be_paused && build_advances && foreseen + growth > budget_;
    if (job->paused) {
      chosen.push_back(job->sample.pid);
    } else {
      foreseen += growth;
      // A pause frees nothing, so room is kept for the job that runs on to outgrow the others.
      if (!build_advances && !declared_ && job->sample.peak <= usual) foreseen += *usual;
      build_advances |= time_ - job->busy_at < kLongestIdleness;
    }
  }
  return chosen;
}

std::size_t MemoryForecast::room_for_jobs(Bytes memory) const {
  const auto usual = usual_need();
  const Bytes newcomer = std::max(declared_.value_or(kUnknownJobSize), usual.value_or(0));
  Bytes foreseen = beside_jobs(memory);
  for (const auto& [pid, job] : jobs_) foreseen += need_of(job, usual);
  // A slot that stays empty is that of a tool with nothing to start.
  foreseen += unseen_ * (time_ - unseen_since_ < kYouth ? newcomer : usual.value_or(newcomer));

  // The last job to start needs only the usual room. It counts as unknown before another follows.
  const Bytes with_one = foreseen + usual.value_or(newcomer);
  return with_one > budget_ ? 0 : 1 + (budget_ - with_one) / newcomer;
}

}  // namespace tidemark
