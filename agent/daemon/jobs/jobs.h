#pragma once

#include <deque>

#include "base/clock.h"
#include "config/dag.h"
#include "daemon/jobs/job_ports.h"

namespace tidemark {

// Decides when each configured job and DAG runs: by schedule, by retry and on request.
class Jobs {
 public:
  struct Entry {
    std::shared_ptr<const JobConfig> config;
    std::shared_ptr<const DagConfig> dag;  // Null unless the job runs a DAG.

    // A DAG is scheduled as a job whose command is the DAG runner. `agent` is that program's path.
    static Entry of_dag(std::shared_ptr<const DagConfig> dag, const std::string& agent,
                        const std::string& learned_folder);
    [[nodiscard]] JobKey key() const;
  };
  struct Job : Entry {
    JobState state;
    std::optional<WallTime> next_due;
    std::optional<RunHeader> ready;  // The run that is prepared for the next slot.
    std::deque<RunHeader> waiting;   // These start in turn, once the job is not running.
    std::map<std::string, std::pair<RunHeader, EventLoop::Wait>> jittered;
    EventLoop::Wait retry;
  };

  // `states` are those that the last daemon left.
  Jobs(JobClock& clock, Launcher& launcher, JobMemory& memory, std::map<JobKey, JobState> states);

  // A job keeps its runs, its pause and its retry for as long as it keeps its name.
  void configure(const std::vector<Entry>& entries);
  // Resumes the runs that an earlier daemon left waiting. A slot that has a run does not run again.
  void resume(const std::vector<LeftRun>& left);
  void start_reboot_jobs();
  // Stops scheduling. The runs that wait are left to the next daemon.
  void stop();

  [[nodiscard]] const std::map<std::string, Job>& all() const { return jobs_; }
  [[nodiscard]] const Job* find(const std::string& name) const;

  // Also finds a job that has left the configuration, for as long as it runs.
  [[nodiscard]] std::optional<JobKey> key_for(const std::string& name) const;

  // Gives the id of the run. A pause or `enabled: false` does not stop this.
  Result<std::string> start(const std::string& name);
  // Gives how many runs were under way. Those that were waiting or to be retried are dropped.
  std::size_t cancel(const std::string& name);
  void pause(const std::string& name, bool paused);

  void run_ended(const RunHeader& header, bool failed);

 private:
  [[nodiscard]] RunHeader header_for(const Job& job, const char* trigger,
                                     std::optional<WallTime> slot = {}) const;
  [[nodiscard]] WallTime this_second() const { return whole_second(clock_.now()); }
  std::optional<JobState> take_remembered(const JobKey& key);
  void tick(WallTime time);
  void prepare_next_slot();
  void drop_pending(Job& job, const char* why);
  void on_alarm(bool clock_was_set);
  void set_alarm();
  void set_due(Job& job, std::optional<WallTime> due);
  void move_due(Job& job, std::optional<WallTime> due);
  void take_slots(Job& job, WallTime time);
  void delay(Job& job, const RunHeader& header, Seconds jitter);
  void enqueue(Job& job, RunHeader header);
  void resume_wait(Job& job, RunHeader header, Moment until);
  void launch(Job& job, RunHeader header);
  void run_now(Job& job, RunHeader header);
  void start_waiting(Job& job);
  void set_retry(Job& job, double at, int attempt);
  void await_retry(Job& job);

  JobClock& clock_;
  Launcher& launcher_;
  JobMemory& memory_;
  std::map<JobKey, JobState> remembered_;  // Of jobs that are not in the configuration now.
  std::optional<WallTime> resume_from_;
  std::map<std::string, Job> jobs_;
  std::multimap<WallTime, Job*> timetable_;
  EventLoop::Wait prepare_timer_;
};

}  // namespace tidemark
