// The small process that the daemon starts for each run. It holds the run's output, exit status and
// accounting, so that the run does not depend on the daemon staying alive.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exec/limits.h"
#include "measure/meter.h"

namespace tidemark {

// What `agent shim` reads from its stdin.
struct ShimOrders {
  std::string socket;
  // The run's header, in JSON. Empty for a reporter's command, which writes to the daemon's log.
  std::string run;
  std::vector<std::string> command;
  std::string input;
  std::map<std::string, std::string> variables;
  std::string env_file;
  std::string user;
  std::string group;
  std::string directory;
  bool has_pam_session = false;
  Limits limits;
  std::optional<Bytes> max_memory;
  Bytes max_output = 0;
  Count open_files = 0;  // The soft limit that the daemon was started with.
  bool monitored = false;
  SeriesOptions series;
  std::string expect;  // Empty for none.
  bool redact = true;
  std::vector<std::string> secrets;
  std::vector<std::string> task_env_files;
  Amounts needs;         // Of the pool.
  std::string document;  // For a DAG's runner: the file for what it writes to its descriptor 3.
};

// The run's file in the daemon's spool, locked. The shim adds its command, and later the result.
inline constexpr int kSpoolFd = 3;
// A reporter's shim has its receipt there instead, locked, and writes to it if the command
// succeeds.
inline constexpr int kReceiptFd = 3;

// A shim may be started early. It gets ready, and starts the command when it can read a byte here:
// kSpooled if its file is in the spool. At the end of the stream it gives up, unless that file
// names it as begun.
inline constexpr int kGoFd = 4;
inline constexpr char kSpooled = 's';

// SIGTERM cancels the run.
Result<int> shim_main();

}  // namespace tidemark
