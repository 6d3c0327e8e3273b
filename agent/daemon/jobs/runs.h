#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "config/config.h"
#include "daemon/jobs/spool.h"
#include "daemon/jobs/state_folder.h"
#include "daemon/store_thread.h"
#include "exec/shim/shim.h"
#include "measure/meter.h"

namespace tidemark {

// What is known of a run before it starts.
struct RunHeader {
  std::string run_id;
  JobKey job;
  std::string trigger;
  int attempt = 1;
  std::optional<WallTime> scheduled_at;
  std::chrono::system_clock::time_point started_at;
};

// The fields that a run has besides those of its record.
Json run_fields(const RunHeader& header);
Json to_json(const RunHeader& header);

struct LiveRun {
  RunHeader header;
  std::optional<Reading> latest;
  double cpu_percent = 0;
  Series series{Seconds(1), 0};
  KeptOutput output;
  Fd shim;  // A pidfd; the command's, if the shim was killed. A named run has none.
  EventLoop::Wait shim_exit;
  // Whatever it is sent, the run's agent answers with its threads and processes.
  std::weak_ptr<Peer> agent;
  std::function<void(const Json&)> on_detail;
  std::function<Resources()> peek;  // The same at once, for a run of cron's, which has no agent.

  void take(const Reading& reading);
};

// A shim that is ready, and has not been told to go.
struct ReadyRun {
  Fd spool;
  Fd go;
  Result<pid_t> pid;
  Fd shim;
};

// A run that an earlier daemon had taken on, and not filed.
struct LeftRun {
  RunHeader header;
  std::optional<double> waits_until;  // Unix time, if it has yet to be started or skipped.
};

// The runs that are under way, from the start of a shim to the filing of the result.
class Runs {
 public:
  // `record` has the header's fields too.
  using Ended = std::function<void(const RunHeader& header, const Json& record)>;

  Runs(EventLoop& loop, Archive& archive, const StateFolder& state, std::string agent,
       std::string socket, Ended on_ended);

  void configure(const Config& config);
  // For a job that something else runs, and whose runner does not know the configuration's secrets.
  [[nodiscard]] Redactor redactor_for(const JobKey& job) const;

  // Picks up what an earlier daemon left: runs that go on, that ended unseen, and that were cut
  // off. Gives them all, oldest first.
  std::vector<LeftRun> recover();
  // Leaves word for the next daemon of a run that is to start by that Unix time, or soon after.
  void note_wait(const RunHeader& header, double until) const;

  // Does ahead of time all that comes before the command, so that many can start at once.
  void prepare(const JobConfig& job, const RunHeader& header);
  // For a run that was prepared, and will not start now.
  void call_off(const std::string& run_id);
  void start(const JobConfig& job, const RunHeader& header);
  // Files a slot that did not run.
  void skip(const JobConfig& job, const RunHeader& header, const std::string& why);
  // Starts a reporter's command with the job's rights. Gives the shim's pid.
  [[nodiscard]] Result<pid_t> start_helper(const JobConfig& job, ShimOrders orders,
                                           const Fd& receipt) const;
  std::size_t cancel(const JobKey& job) const;

  // A shim or a named run has connected, or cron has started a run. On a full disk that is the
  // first we hear of an older shim.
  void join(const RunHeader& header, pid_t shim);
  LiveRun* find(const RunHeader& header);
  void end(
      const RunHeader& told, const Json& told_record, const KeptOutput& output,
      std::function<void(const Status&)> on_tried = [](const Status&) {});
  // A named run has disconnected before its end.
  void leave(const RunHeader& header);

  // Oldest first.
  [[nodiscard]] std::vector<const LiveRun*> of(const JobKey& job) const;
  [[nodiscard]] std::vector<const LiveRun*> all() const;

  static RunHeader parse_header(const Json& json);

 private:
  using Key = std::pair<JobKey, std::string>;

  [[nodiscard]] Result<pid_t> spawn_shim(const JobConfig& job, ShimOrders orders,
                                         const std::vector<int>& more_descriptors) const;
  void follow(const RunHeader& header, Fd shim);
  void await_exit(LiveRun& run, Fd process);
  void close_from_spool(const RunHeader& header);
  void end_unrun(const RunHeader& header, RunRecord record);

  EventLoop& loop_;
  Archive& archive_;
  const StateFolder& state_;
  Spool spool_;
  std::string agent_;
  std::string socket_;
  Ended on_ended_;
  std::map<JobKey, std::shared_ptr<const JobConfig>> watched_;
  std::shared_ptr<const JobConfig> defaults_ = std::make_shared<const JobConfig>();
  // Each run takes a few of our descriptors, but jobs get the limit that we were given.
  Count open_files_ = limit_open_files(~Count());
  std::map<std::string, ReadyRun> ready_;
  std::map<Key, LiveRun> live_;
  std::set<std::string> ended_;  // The latest. A shim's messages can come after its exit is seen.
};

}  // namespace tidemark
