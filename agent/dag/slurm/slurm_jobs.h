// The jobs of a run, and what follows from Slurm's answers: for their tasks' records, and for the
// daemon's view of the queue. Slurm's commands are run elsewhere.
#pragma once

#include "batch/job_feed.h"
#include "dag/engine/executor.h"
#include "dag/slurm/job_folders.h"
#include "dag/slurm/slurm_client.h"

namespace tidemark {

inline constexpr std::string_view kWaitsForSbatch = "waits to be submitted to Slurm";

// A job is known by its name, which is unique, since its id may be lost with sbatch's answer.
class SlurmJobs {
 public:
  // Folders that exist already are an earlier run's jobs, even those submitted just before a crash.
  SlurmJobs(SlurmJobFolders folders, bool resuming, Amount largest_node_mb);

  void add(Launch launch);
  void cancel(TaskIndex task);
  // Withdraws the jobs that have not begun, and submits none again. False if done before.
  bool stop_starting();
  // Reports the abandoned tasks that need no more waiting for, or with `all` every one.
  void settle_abandoned(bool all, TaskEvents& events);

  // The name of the job that has waited longest to be submitted.
  [[nodiscard]] std::optional<std::string> next_to_submit() const;
  [[nodiscard]] const Launch& launch_of(const std::string& name) const {
    return *jobs_.at(name).launch;
  }
  void submitting(const std::string& name) { jobs_.at(name).phase = Phase::sending; }
  void submitted(const std::string& name, const Result<std::string>& answer, TaskEvents& events);

  [[nodiscard]] Arguments ids_to_cancel() const;
  void tried_to_cancel(const Arguments& ids, bool heard);

  // These two say whether there was news.
  bool listed(const SlurmQueue& queue, TaskEvents& events);
  bool look_for_records();

  [[nodiscard]] std::size_t size() const { return jobs_.size(); }
  [[nodiscard]] const SlurmJobFolders& folders() const { return folders_; }

 private:
  enum class Phase : std::uint8_t { unsent, sending, unsure, queued };
  enum class Cancel : std::uint8_t { untried, tried, heard };
  struct Job {
    std::optional<Launch> launch;  // Empty for a job that an earlier run left.
    Moment submitted_at;
    Phase phase = Phase::unsent;
    std::string id;
    std::string waits_for;  // As the runner was last told.
    int losses = 0;
    bool adopted = false;
    bool has_record = false;
    std::optional<Outcome> abandoned;  // The task's outcome, if the job is no longer wanted.
    std::optional<std::string> why_abandoned;
    bool barred = false;  // The job's command will never run.
    Cancel cancel = Cancel::untried;
    std::optional<BatchJob> shown;  // As the daemon knows it, in the queue where it was first seen.
  };
  using Entry = std::pair<const std::string, Job>;

  void enqueue(Launch launch, int losses);
  void abandon(Entry& entry, Outcome outcome);
  bool ask_for_less(Launch& launch, std::string_view refusal) const;
  void withdraw_over_limits(Entry& entry, const SlurmListing& listing, TaskEvents& events);
  bool follow(Entry& entry, const SlurmListing* listing, TaskEvents& events);
  void conclude(Entry& entry, const SlurmListing* listing, TaskEvents& events);
  void submit_again(Entry& entry, int losses, TaskEvents& events);
  void report(Entry& entry, RunRecord record, TaskEvents& events);
  void pass_on_output(const Entry& entry, TaskEvents& events) const;
  void forget(Entry& entry);
  void tell_daemon_of_listing(Entry& entry, const SlurmListing& listing);
  void tell_daemon_of_end(Job& job, const char* status);

  SlurmJobFolders folders_;
  BatchJobFeed feed_{daemon_socket()};
  Instant sample_asked_at_ = now();
  std::map<std::string, Job> jobs_;
  // The memory_mb that was too little for each task that Slurm has killed outright.
  std::map<TaskIndex, Amount> outgrown_;
  std::chrono::sys_time<std::chrono::microseconds> last_named_;
  bool adopting_;
  Amount largest_node_mb_;
  bool stopped_ = false;
};

}  // namespace tidemark
