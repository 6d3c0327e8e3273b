#pragma once

#include <set>

#include "daemon/jobs/job_ports.h"
#include "daemon/jobs/shim_starter.h"
#include "daemon/peer.h"
#include "daemon/store_thread.h"
#include "measure/tree/series.h"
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
  // Waking the run's agent makes it report its threads and processes, which go to `on_detail`.
  std::weak_ptr<Peer> agent;
  std::function<void(TreeUsage)> on_detail;
  std::function<TreeUsage()> peek;  // Gives that detail for a run of cron's, which has no agent.

  void take(const Reading& reading);
};

// The runs that are under way, from the start of a shim to the filing of the result.
class Runs final : public Launcher {
 public:
  // These are called only for the runs that the daemon starts.
  struct Handlers {
    std::function<void(const JobConfig& job)> on_started;
    std::function<void(const RunHeader& header, const RunRecord& record)> on_ended;
  };

  Runs(EventLoop& loop, StoreThread& store, const StateFolder& state, const ShimStarter& shims,
       Handlers handlers);

  void configure(const Config& config);
  // Gives the Redactor for a job that something else runs, unaware of the configuration's secrets.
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

  // Call this when a shim or a named run connects, or cron starts a run. A shim that an earlier
  // daemon started on a full disk has no spool file, and is unknown until then.
  void join(const RunHeader& header, pid_t shim);
  LiveRun* find(const RunHeader& header);
  void end(
      const RunHeader& told, RunRecord record, const KeptOutput& output,
      std::function<void(const Status&)> on_tried = [](const Status&) {});
  // Files a named run as interrupted, if it has disconnected before its end.
  void leave(const RunHeader& header);

  // Oldest first.
  [[nodiscard]] std::vector<const LiveRun*> of(const JobKey& job) const;
  [[nodiscard]] std::vector<const LiveRun*> all() const;

 private:
  // A run whose shim has been started, and has not been told to go.
  struct ReadyRun {
    Fd spool;
    Fd go;
    Result<pid_t> pid;
    Fd shim;
  };

  void follow(const RunHeader& header, Fd shim);
  void await_exit(LiveRun& run, Fd process);
  void close_from_spool(const RunHeader& header);
  void end_without_result(const RunHeader& header, Outcome outcome, std::string why,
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
  std::map<std::pair<JobKey, std::string>, LiveRun> live_;
  std::set<std::string> ended_;  // Recent run ids, as a shim's messages can come after its exit.
};

}  // namespace tidemark
