#pragma once

#include <deque>
#include <map>

#include "daemon/gateway_process.h"
#include "daemon/jobs/shim_starter.h"
#include "daemon/store_thread.h"

namespace tidemark {

// Takes the outbox's notifications to their reporters, and tells it how each fared. Commands run
// under shims and the rest in the gateway, so none can delay a job.
class Notifier {
 public:
  // `receipts` is a folder of its own.
  Notifier(StoreThread& store, const ShimStarter& shims, GatewayProcess& gateway,
           std::string receipts)
      : store_(store), shims_(shims), gateway_(gateway), receipts_(std::move(receipts)) {}

  // Once the watchdog is configured.
  void start();
  // These two are for statsd, whose datagrams are sent at once or never.
  void run_started(const JobConfig& job);
  void run_ended(const JobConfig& job, const RunRecord& record);

  void child_ended(pid_t pid, int wait_status);
  void take_result(const DeliveryResult& result);
  void gateway_ended();

  [[nodiscard]] const auto& failures() const { return failures_; }

 private:
  void send_statsd(const StatsdSink& sink, std::string datagram);
  void deliver(const Notification& notification);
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
  std::deque<Notification> queued_;  // For a command to end.
  std::map<pid_t, Notification> commands_;
  std::map<std::string, Notification> at_gateway_;
  std::map<ReporterKind, Count> failures_{{ReporterKind::shell, 0},
                                          {ReporterKind::webhook, 0},
                                          {ReporterKind::mail, 0},
                                          {ReporterKind::statsd, 0}};
};

}  // namespace tidemark
