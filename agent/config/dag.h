// A graph of tasks, as a DAG file or an entry of `dags` describes it.
#pragma once

#include "config/config.h"
#include "tidemark/dag.h"

namespace tidemark {

// A max_output that drops nothing.
inline constexpr Bytes kAllOutput = Bytes{1} << 60;

struct TaskConfig {
  std::string id;
  Arguments command;  // Ready for exec: a simple string is split, and any other has its shell.
  std::vector<std::string> depends_on;
  Amounts resources;  // As declared, with one cpu_slots unless it says otherwise.
  std::optional<Seconds> cost;
  bool enforce_memory = false;                    // Whether a declared memory_mb is also a limit.
  std::shared_ptr<const ProcessOptions> options;  // Shared by the tasks that set none of their own.
};
JSON_FIELDS(TaskConfig, id, command, depends_on, resources, cost, enforce_memory)

struct DagConfig {
  // The run as a whole: its name, schedule, user, timeout, retries and reporters. It has no
  // command.
  JobConfig job;
  bool fail_fast = true;
  Amounts pool;           // Empty in the daemon. A file's has cpu_slots and memory_mb.
  bool own_pool = false;  // Whether the file has a `pool`.
  std::vector<TaskConfig> tasks;
};

// An error is "FILE:LINE: what; the likely fix". Ids, cycles and capacities are checked by
// checked_graph().
Result<DagConfig> load_dag_file(const std::string& path);

// A DAG as the daemon hands it to its runner, so that no later edit of a file can change a run. It
// leaves out the schedule, the user and the reporters.
std::string encode_dag(const DagConfig& dag);
Result<DagConfig> decode_dag(std::string_view bytes);

// Splits a command line into words if a shell would do nothing but that, and exec.
std::optional<Arguments> split_simple_command(std::string_view line);

// The nodes have the costs and resources that the tasks declare, and nothing learned from runs.
std::vector<DagNode> nodes_of(const DagConfig& dag);
Result<Dag> checked_graph(std::vector<DagNode> nodes, const Amounts& pool);

}  // namespace tidemark
