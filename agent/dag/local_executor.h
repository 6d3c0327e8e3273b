// Runs tasks as children of this process, each a tree of its own.
#pragma once

#include <csignal>
#include <memory>

#include "accounting/source.h"
#include "dag/executor.h"
#include "process/user.h"

namespace tidemark {

struct LocalOptions {
  SourceChoice source = SourceChoice::automatic;
  std::string socket;  // Of the daemon.
  std::optional<User> user;
  sigset_t signal_mask{};
  Amount cpu_slots = 1;
};

// This process becomes the parent of its tasks' orphans, and waits for all of its children.
Result<std::unique_ptr<TaskExecutor>> open_local_executor(LocalOptions options);

}  // namespace tidemark
