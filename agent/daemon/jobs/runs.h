#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "config/config.h"
#include "daemon/jobs/job_ports.h"
#include "daemon/jobs/shim_starter.h"
#include "daemon/peer.h"
#include "daemon/store_thread.h"
#include "measure/tree/series.h"
#include "store/spool.h"
#include "store/state_folder.h"

namespace tidemark {

struct LiveRun {
  RunHeader header;
  std::optional<Reading> latest;
  double cpu_percent = 0;
  Series series{Seconds(1), 0};
  KeptOutput output;
  Fd shim;  // A pidfd; the command's, if the shim was killed. A named run has none.
  EventLoop::Wait shim_exit;
  // When it is woken, the run's agent tells its threads and processes.
  std::weak_ptr<Peer> agent;
  std::function<void(TreeUsage)> on_detail;
  std::function<TreeUsage()> peek;  // The same at once, for a run of cron's, which has no agent.

  void take(const Reading& reading);
};

// A shim that is ready, and has not been told to go.
struct ReadyRun {
  Fd spool;
  Fd go;
  Result<pid_t> pid;
  Fd shim;
};

// The runs that are under way, from the start of a shim to the filing of the result.
class Runs final : public Launcher {
 public:
  // Only for the runs that the daemon starts.
  struct Handlers {
    std::function<void(const JobConfig& job)> on_started;
    std::function<void(const RunHeader& header, const RunRecord& record)> on_ended;
  };

  Runs(EventLoop& loop, StoreThread& store, const StateFolder& state, const ShimStarter& shims,
       Handlers handlers);

  void configure(const Config& config);
  // For a job that something else runs, and whose runner does not know the configuration's secrets.
  [[nodiscard]] Redactor redactor_for(const JobKey& job) const;

  // Picks up what an earlier daemon left: runs that go on, that ended unseen, and that were cut
  // off. Gives them all, oldest first.
  std::vector<LeftRun> recover();

  void prepare(const JobConfig& job, const RunHeader& header) override;
  void call_off(const std::string& run_id) override;
  void start(const JobConfig& job, const RunHeader& header) override;
  void skip(const JobConfig& job, const RunHeader& header, const std::string& why) override;
  void note_wait(const RunHeader& header, Moment until) override;
  std::size_t cancel(const JobKey& job) override;
  [[nodiscard]] bool is_running(const JobKey& job) const override { return !of(job).empty(); }

  // A shim or a named run has connected, or cron has started a run. On a full disk that is the
  // first we hear of an older shim.
  void join(const RunHeader& header, pid_t shim);
  LiveRun* find(const RunHeader& header);
  void end(
      const RunHeader& told, RunRecord record, const KeptOutput& output,
      std::function<void(const Status&)> on_tried = [](const Status&) {});
  // A named run has disconnected before its end.
  void leave(const RunHeader& header);

  // Oldest first.
  [[nodiscard]] std::vector<const LiveRun*> of(const JobKey& job) const;
  [[nodiscard]] std::vector<const LiveRun*> all() const;

 private:
  using Key = std::pair<JobKey, std::string>;

  void follow(const RunHeader& header, Fd shim);
  void await_exit(LiveRun& run, Fd process);
  void close_from_spool(const RunHeader& header);
  void end_unrun(const RunHeader& header, Outcome outcome, std::string why,
                 const JobConfig* job = nullptr);

  EventLoop& loop_;
  StoreThread& store_;
  const StateFolder& state_;
  Spool spool_;
  const ShimStarter& shims_;
  Handlers handlers_;
  std::map<JobKey, std::shared_ptr<const JobConfig>> watched_;
  std::shared_ptr<const JobConfig> defaults_ = std::make_shared<const JobConfig>();

  std::map<std::string, ReadyRun> ready_;
  std::map<Key, LiveRun> live_;
  std::set<std::string> ended_;  // The latest. A shim's messages can come after its exit is seen.
};

}  // namespace tidemark
