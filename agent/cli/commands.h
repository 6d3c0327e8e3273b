// The subcommands. Each gives the exit status, or the error for which the agent exits with 125.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "accounting/meter.h"
#include "base/result.h"
#include "cli/output.h"
#include "process/limits.h"

namespace tidemark {

struct MeasureOptions {
  SourceChoice source = SourceChoice::automatic;
  SeriesOptions series;
  TreeOptions tree;
  OutputOptions output;
};

struct RunOptions : MeasureOptions {
  std::vector<std::string> command;
  std::optional<std::string> user;
  Limits limits;
  bool wait_tree = false;
};

struct AttachOptions : MeasureOptions {
  pid_t pid = 0;
  std::string cgroup;
  std::optional<Seconds> longest;
};

Result<int> run_command(const RunOptions& options);
Result<int> attach_command(const AttachOptions& options);
Result<int> doctor_command();
// Parses its own arguments, as GNU time does. The first is the subcommand's name.
Result<int> time_command(std::span<char*> arguments);

// Parses the command line and runs the subcommand that it names.
Result<int> dispatch(std::span<char*> arguments);

}  // namespace tidemark
