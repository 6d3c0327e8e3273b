#pragma once

#include <deque>
#include <map>

#include "daemon/gateway_process.h"
#include "daemon/jobs/runs.h"

namespace tidemark {

// Takes the outbox's letters to their reporters, and tells it how each fared. Commands run under
// shims and the rest in the gateway, so none can delay a job.
class Reporting {
 public:
  // `receipts` is a folder of its own.
  Reporting(Archive& archive, const Runs& runs, Gateway& gateway, std::string receipts)
      : archive_(archive), runs_(runs), gateway_(gateway), receipts_(std::move(receipts)) {}

  // Once the watchdog is configured.
  void start();
  // Sent at once or never, these are for statsd.
  void run_started(const JobConfig& job);
  void run_ended(const JobConfig& job, const Json& record);

  void child_ended(pid_t pid, int wait_status);
  void hear_gateway(const Json& message);
  [[nodiscard]] const std::map<std::string, Count>& failures() const { return failures_; }

 private:
  void send_statsd(Json order);
  void deliver(const Letter& letter);
  void note_recipients(const Letter& letter, const Json& report);
  void start_commands();
  void start_command(const Letter& letter);
  void settle(const Letter& letter, const Status& outcome);
  [[nodiscard]] std::string receipt_of(const Letter& letter) const {
    return receipts_ + '/' + letter.id;
  }

  Archive& archive_;
  const Runs& runs_;
  Gateway& gateway_;
  std::string receipts_;
  std::deque<Letter> queued_;  // For a command to end.
  std::map<pid_t, Letter> commands_;
  std::map<std::string, Letter> at_gateway_;
  std::map<std::string, Count> failures_{{"shell", 0}, {"webhook", 0}, {"mail", 0}, {"statsd", 0}};
};

bool has_failed(const Json& record);

}  // namespace tidemark
