// The subcommands. Each gives the exit status, or the error for which the agent exits with 125.
#pragma once

#include "exec/jobserver/jobserver.h"
#include "exec/wrapper.h"
#include "ui/cli/output.h"

namespace tidemark {

struct ReportOptions : MeasureOptions {
  OutputOptions output;
  bool redacts = true;

  [[nodiscard]] Redactor redactor() const {
    return redacts ? redactor_of_our_variables() : Redactor();
  }
};

struct RunOptions : ReportOptions {
  std::optional<std::string> name;
  std::vector<std::string> command;
  std::optional<std::string> user;
  Limits limits;
  bool wait_tree = false;
  Amounts needs;
  bool serves_jobs = false;
  JobserverOptions jobserver;
};

struct AttachOptions : ReportOptions {
  pid_t pid = 0;
  std::string cgroup;
  std::optional<Seconds> longest;
};

// A question for the daemon about its jobs.
struct JobOptions {
  std::string verb;  // jobs, runs, logs, start, cancel, pause or resume.
  std::string job;
  std::optional<std::string> run;
  std::optional<uid_t> owner;
  std::size_t limit = 20;
  bool json = false;
};

// A question about the daemon's DAGs or its pool.
struct PoolQuery {
  std::optional<std::string> dag;
  std::string run = "latest";
  bool json = false;
};

Result<int> dags_command(const PoolQuery& query);
Result<int> grants_command(const PoolQuery& query);
Result<int> job_command(const JobOptions& options);
Result<int> run_command(const RunOptions& options);
Result<int> attach_command(const AttachOptions& options);
Result<int> doctor_command();
// `url` is where the browser finds the daemon, if not where it listens.
Result<int> ui_command(const std::optional<std::string>& url);
// `agent time` parses its own arguments, as GNU time does. The first is the subcommand's name.
Result<int> time_command(std::span<char*> arguments);

}  // namespace tidemark
