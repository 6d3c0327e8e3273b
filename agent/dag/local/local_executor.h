// Runs tasks as children of this process, each a tree of its own.
#pragma once

#include <csignal>
#include <future>
#include <memory>

#include "dag/engine/executor.h"
#include "dag/local/task_trees.h"
#include "exec/user.h"

namespace tidemark {

struct LocalOptions {
  std::optional<User> user;
  sigset_t signal_mask{};
  Amount cpu_slots = 1;
};

// Loading the hooks takes as long as reading a large DAG, so it is done meanwhile.
std::future<Result<TaskTrees>> open_trees_ahead(SourceChoice source, std::string socket);

// This process becomes the parent of its tasks' orphans, and waits for all of its children.
Result<std::unique_ptr<TaskExecutor>> open_local_executor(LocalOptions options, TaskTrees trees);

}  // namespace tidemark
