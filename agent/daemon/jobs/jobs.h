#pragma once

#include <deque>
#include <map>
#include <memory>

#include "config/config.h"
#include "daemon/jobs/runs.h"

namespace tidemark {

// Decides when each job and each DAG of the configuration runs: by schedule, by retry and on
// request.
class Jobs {
 public:
  struct Entry {
    std::shared_ptr<const JobConfig> config;
    std::shared_ptr<const DagConfig> dag;  // If the job is the running of one.

    [[nodiscard]] JobKey key() const;
  };
  struct Job : Entry {
    JobState state;
    std::optional<WallTime> next_due;
    std::optional<RunHeader> ready;  // For the next slot.
    std::deque<RunHeader> waiting;   // For the job's runs to end.
    std::map<std::string, std::pair<RunHeader, EventLoop::Wait>> jittered;
    EventLoop::Wait retry;
  };
  using Started = std::function<void(const JobConfig&)>;

  // What the last daemon left.
  struct Memory {
    std::map<JobKey, JobState> states;
    Fd clock;  // A file with the time up to which slots have been taken.
  };

  Jobs(EventLoop& loop, Archive& archive, Runs& runs, Memory memory, Started on_started);

  // A job keeps its runs, its pause and its retry for as long as it keeps its name.
  void configure(const std::vector<Entry>& entries);
  // Goes on with the runs that were waiting, and takes no slot again that has its run.
  void resume(const std::vector<LeftRun>& left);
  void start_reboot_jobs();
  // The runs that wait are left to the next daemon.
  void stop();

  [[nodiscard]] const std::map<std::string, Job>& all() const { return jobs_; }
  [[nodiscard]] const Job* find(const std::string& name) const;

  // Also of one that has left the configuration, for as long as it runs.
  [[nodiscard]] std::optional<JobKey> key_for(const std::string& name) const;

  // Gives the id of the run. A pause or `enabled: false` does not stop this.
  Result<std::string> start(const std::string& name);
  // Gives how many runs were under way. Those that were waiting or to be retried are dropped.
  std::size_t cancel(const std::string& name);
  void pause(const std::string& name, bool paused);

  void run_ended(const RunHeader& header, bool failed);

 private:
  [[nodiscard]] static RunHeader header_for(const Job& job, const char* trigger,
                                            std::optional<WallTime> slot = {});
  std::optional<JobState> recall(const JobKey& key);
  void tick(WallTime time);
  void note_clock(WallTime time) const;
  void get_ready();
  void drop_pending(Job& job, const char* why);
  void on_clock();
  void set_clock();
  void set_due(Job& job, std::optional<WallTime> due);
  void move_due(Job& job, std::optional<WallTime> due);
  void take_slots(Job& job, WallTime time);
  void delay(Job& job, const RunHeader& header, Seconds jitter);
  void enqueue(Job& job, RunHeader header);
  void resume_wait(Job& job, RunHeader header, double until);
  void launch(Job& job, RunHeader header);
  void run_now(Job& job, RunHeader header);
  void start_waiting(Job& job);
  void set_retry(Job& job, double at, int attempt);
  void await_retry(Job& job);

  EventLoop& loop_;
  Archive& archive_;
  Runs& runs_;
  Memory memory_;
  std::optional<WallTime> resume_from_;
  Started on_started_;
  std::map<std::string, Job> jobs_;
  std::multimap<WallTime, Job*> timetable_;
  Fd clock_;
  EventLoop::Wait clock_wait_;
  EventLoop::Wait get_ready_;
};

}  // namespace tidemark
