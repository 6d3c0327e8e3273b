// What the tasks of a DAG have used in earlier runs.
#pragma once

#include <unordered_map>

#include "config/dag.h"
#include "dag/state/state_files.h"

namespace tidemark {

// What one attempt at a task has shown.
struct TaskObservation {
  enum class Ending : std::uint8_t { success, failure, killed };

  Ending ending = Ending::success;  // Unless it is a success, the figures are lower bounds.
  Seconds duration{};
  std::int64_t memory_mb = 0;  // The record's suggested memory, or 0 without one.
  WallTime at;

  static TaskObservation of(const RunRecord& record);
};

// All that is kept of a task's attempts. Memory is the largest of two eras, this and the last.
struct TaskLesson {
  std::optional<Seconds> cost;
  std::int64_t era_memory_mb = 0;
  std::int64_t last_era_memory_mb = 0;
  bool memory_is_lower_bound = false;
  std::int64_t era_runs = 0;
  WallTime era_began;
  WallTime last_seen;

  void learn(const TaskObservation& seen);
  // The memory to ask for, or 0 if it is not known. A lower bound is raised by half.
  [[nodiscard]] std::int64_t memory_mb() const;
};

class TaskHistory {
 public:
  // The history is empty until load().
  explicit TaskHistory(StateFiles files) : files_(std::move(files)) {}
  Status load();

  // A task with another id or command is another task.
  [[nodiscard]] const TaskLesson* find(const TaskConfig& task) const;

  void note(const TaskConfig& task, const TaskObservation& seen);
  // Adds what was noted to the file as it is now, so that runs side by side lose nothing.
  Status save();

 private:
  using Key = std::uint64_t;

  StateFiles files_;
  std::unordered_map<Key, TaskLesson> lessons_;
  std::vector<std::pair<Key, TaskObservation>> unsaved_;
};

// The digest of a task's id and command.
Digest task_digest(const TaskConfig& task);

}  // namespace tidemark
