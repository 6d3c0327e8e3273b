#pragma once

#include <optional>

#include "exec/output/output_relay.h"
#include "exec/shim/local_runs.h"
#include "exec/shim/progress.h"

namespace tidemark {

// What `agent run --name` adds to a run: it is recorded with the daemon, or else in local state.
class NamedRun {
 public:
  NamedRun(const std::string& name, const std::string& socket, const WrapOptions& run);

  // Adds what must go on while the command runs.
  void accompany(WrapOptions& options);
  Status record(RunRecord record);

 private:
  Status keep_locally(const Run& run);

  RunHeader header_;
  std::string socket_;
  Redactor redactor_;
  Progress progress_;
  Result<LocalRuns> local_ = LocalRuns::find();
  Fd local_file_;
  std::optional<OutputRelay> relay_;  // Only for a job that has `expect`.
};

}  // namespace tidemark
