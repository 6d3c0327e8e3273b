#pragma once

#include "base/identity.h"
#include "batch/fleet/board.h"
#include "daemon/fleet/own_jobs.h"
#include "daemon/fleet/rounds.h"
#include "daemon/jobs/feature.h"
#include "measure/node_load.h"

namespace tidemark {

// Batch pools, queues and the fleet. Every answer comes from what is stored: none waits for a
// collector or a peer.
class Fleet : public Feature {
 public:
  explicit Fleet(const Core& core);

  // Call this when a claim on the daemon's pool is made, granted or ended.
  void note_local(BatchJob worker) { workers_.note_local(std::move(worker)); }

  void configure(const Config& config) override;
  void stop() override { workers_.flush(); }
  void child_ended(pid_t pid, int wait_status) override { rounds_.child_ended(pid, wait_status); }
  void add_metrics(Exposition& out) const override;

 private:
  // The handler is called once the board has been brought up to date.
  template <typename Request, typename Reply, typename Handler>
  void on_surveyed(Router& router, const Operation<Request, Reply>& operation, Handler handler);
  void show_pool(const BatchPoolName& name, const Respond<BatchPool>& respond);
  void show_fleet(const Caller& caller, Nothing request, const Respond<FleetView>& respond);
  void describe_own_node(Rounds::TakeNode take);
  void show_report(const Caller& caller, const ReportKey& request,
                   const Respond<HostReportView>& respond);
  void keep(const std::string& key, RawJson record,
            const std::function<void(Result<ReportReceipt>)>& respond);
  void forget(const Caller& caller, const ReportKey& request,
              const Respond<ReportReceipt>& respond);

  void survey(std::function<void(const Status&)> then);
  void survey_within(Seconds delay);

  EventLoop& loop_;
  StoreThread& store_;
  Board board_;
  std::string host_ = host_name();
  Node load_{{.host_name = host_}, now()};
  OwnBatchJobs workers_;
  Rounds rounds_;
  Instant survey_due_ = Instant::max();
  Instant rested_at_;  // Until then, answers come from the last survey.
  EventLoop::Wait survey_timer_;
};

}  // namespace tidemark
