// The jobs of a run, and what follows for them from Slurm's answers. It makes no call itself.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "dag/engine/executor.h"
#include "dag/slurm/job_folders.h"
#include "dag/slurm/job_reporter.h"
#include "dag/slurm/slurm_client.h"
#include "dag/slurm/slurm_record.h"

namespace tidemark {

inline constexpr std::string_view kWaitsForSbatch = "waits to be submitted to Slurm";

// A job is known by its name, which is unique, since its id may be lost with sbatch's answer.
class SlurmJobs {
 public:
  // How often a task is submitted again when the cluster has lost it.
  static constexpr int kMostLosses = 3;

  // Any folders that exist were left by an earlier run.
  SlurmJobs(SlurmJobFolders folders, bool resuming, Amount largest_node_mb);

  void add(Launch launch);
  void cancel(std::size_t task);
  // Withdraws the jobs that have not begun, and submits none again. False if done before.
  bool stop_starting();
  // Reports the abandoned tasks that need no more waiting for, or with `all` every one.
  void settle_abandoned(bool all, TaskEvents& events);

  // The name of the job that has waited longest to be submitted.
  [[nodiscard]] std::optional<std::string> next_to_submit() const;
  [[nodiscard]] const Launch& launch_of(const std::string& name) const;
  void submitting(const std::string& name) { jobs_.at(name).phase = Phase::sending; }
  void submitted(const std::string& name, const Result<std::string>& answer, TaskEvents& events);

  [[nodiscard]] Arguments ids_to_cancel() const;
  void tried_to_cancel(const Arguments& ids, bool heard);

  // Each says whether there was news.
  bool listed(const SlurmQueue& queue, TaskEvents& events);
  bool look_for_records();

  [[nodiscard]] std::size_t size() const { return jobs_.size(); }
  [[nodiscard]] const SlurmJobFolders& folders() const { return folders_; }

 private:
  enum class Phase : std::uint8_t { unsent, sending, unsure, queued };
  enum class Cancel : std::uint8_t { untried, tried, heard };
  struct Job {
    std::optional<Launch> launch;  // None for one that an earlier run left.
    Moment submitted_at;
    Phase phase = Phase::unsent;
    std::string id;
    std::string waits_for;  // As the runner was last told.
    int losses = 0;
    bool adopted = false;
    bool has_record = false;
    std::optional<Outcome> abandoned;  // It is no longer wanted, and its task ends so.
    std::optional<std::string> why_abandoned;
    bool barred = false;  // Its command will never run.
    Cancel cancel = Cancel::untried;
  };
  using Entry = std::pair<const std::string, Job>;

  void enqueue(Launch launch, int losses);
  void abandon(Entry& entry, Outcome outcome);
  bool ask_for_less(Launch& launch, std::string_view refusal) const;
  void withdraw_over_limits(Entry& entry, const SlurmListing& listing, TaskEvents& events);
  bool follow(Entry& entry, const SlurmListing* listing, TaskEvents& events);
  void conclude(Entry& entry, const SlurmListing* listing, TaskEvents& events);
  void submit_again(Entry& entry, int losses, TaskEvents& events);
  void report(const Entry& entry, const SlurmRecord& record, TaskEvents& events);
  void pass_on_output(const Entry& entry, TaskEvents& events) const;
  void forget(const Entry& entry);

  SlurmJobFolders folders_;
  SlurmJobReporter reporter_;
  Instant sample_asked_at_ = now();
  std::map<std::string, Job> jobs_;
  // The memory_mb that was too little for each task that Slurm has killed outright.
  std::map<std::size_t, Amount> outgrown_;
  std::chrono::sys_time<std::chrono::microseconds> last_named_;
  bool adopting_;
  Amount largest_node_mb_;
  bool stopped_ = false;
};

}  // namespace tidemark
