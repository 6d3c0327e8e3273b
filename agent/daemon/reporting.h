#pragma once

#include <map>

#include "daemon/gateway.h"
#include "daemon/runs.h"

namespace tidemark {

// Sets a job's reporters going. Commands run under shims and the rest in the gateway, so none can
// delay a job.
class Reporting {
 public:
  Reporting(const Runs& runs, Gateway& gateway) : runs_(runs), gateway_(gateway) {}

  void run_started(const JobConfig& job);
  void run_ended(const JobConfig& job, const Json& record, const Json& output, bool retrying);

  void child_ended(pid_t pid, int wait_status);
  void note_failure(const std::string& kind);
  [[nodiscard]] const std::map<std::string, Count>& failures() const { return failures_; }

 private:
  void report(const JobConfig& job, const Reporters& reporters, const char* event,
              const Json& record, const Json& output);
  void mail_output(const JobConfig& job, const Json& output);
  void run_command(const JobConfig& job, const char* kind, ShimOrders orders);
  void send(const char* kind, Json message);

  const Runs& runs_;
  Gateway& gateway_;
  std::map<pid_t, std::pair<const char*, std::string>> commands_;  // Their kinds and jobs.
  std::map<std::string, Count> failures_{{"shell", 0}, {"webhook", 0}, {"mail", 0}, {"statsd", 0}};
};

bool has_failed(const Json& record);

}  // namespace tidemark
