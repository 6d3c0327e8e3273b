#pragma once

#include <deque>

#include "daemon/gateway_process.h"
#include "daemon/jobs/shim_starter.h"
#include "daemon/store_thread.h"

namespace tidemark {

// Takes the outbox's notifications to their reporters, and tells it how each fared. Commands run
// under shims and the rest in the gateway, so none can delay a job.
class Notifier {
 public:
  // `receipts` is a folder that nothing else uses: see start_command().
  Notifier(StoreThread& store, const ShimStarter& shims, GatewayProcess& gateway,
           std::string receipts);

  // Starts delivering. Call it once the watchdog is configured.
  void start();
  // These two are for statsd, whose datagrams are sent at once or never.
  void run_started(const JobConfig& job);
  void run_ended(const JobConfig& job, const RunRecord& record);
  void child_ended(pid_t pid, int wait_status);

  [[nodiscard]] const auto& failures() const { return failures_; }

 private:
  void send_statsd(const StatsdSink& sink, std::string datagram);
  void deliver(const Notification& notification);
  void take_result(const DeliveryResult& result);
  void gateway_ended();
  void note_recipients(const Notification& notification, const DeliveryResult& result);
  void start_commands();
  void start_command(const Notification& notification);
  void settle(const Notification& notification, const Status& outcome);
  [[nodiscard]] std::string receipt_of(const Notification& notification) const {
    return receipts_ + '/' + notification.id;
  }

  StoreThread& store_;
  const ShimStarter& shims_;
  GatewayProcess& gateway_;
  std::string receipts_;
  std::deque<Notification> queued_;  // These wait while too many commands run.
  std::map<pid_t, Notification> commands_;
  std::map<std::string, Notification> at_gateway_;
  std::map<ReporterKind, Count> failures_;  // Has every kind, so that the metrics show zeros too.
};

}  // namespace tidemark
