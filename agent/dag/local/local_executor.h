// Runs tasks as children of this process, and measures each as a tree of its own.
#pragma once

#include <csignal>
#include <future>

#include "dag/engine/executor.h"
#include "exec/user.h"
#include "measure/tree/source.h"

namespace tidemark {

// Opens the trees that measure local tasks: by eBPF in this process if it may, else by the daemon
// at `socket` if it will, else from /proc.
class TaskTrees {
 public:
  static Result<TaskTrees> open(SourceChoice choice, std::string socket, unsigned most_at_once);
  [[nodiscard]] Result<TaskTrees> widened(unsigned most_at_once) const {
    return open(choice_, socket_, most_at_once);
  }

  // Once the tree is open, the next child of this thread may become its root.
  Result<std::unique_ptr<Tree>> open_tree(const TreeOptions& options);

  // With hooks of our own, any thread may open a tree and start its root.
  [[nodiscard]] bool has_own_hooks() const { return own_ && choice_ != SourceChoice::proc; }

 private:
  TaskTrees(SourceChoice choice, std::string socket)
      : choice_(choice), socket_(std::move(socket)) {}

  SourceChoice choice_;
  std::string socket_;
  Result<std::unique_ptr<Source>> own_;
  Instant next_try_;  // When to ask again a daemon that has kept us waiting.
};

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
