// Admission by live use: how much memory the running tasks are likely to want, whatever they were
// granted. It reads no clock and no tree.
#pragma once

#include "config/dag.h"
#include "tidemark/dag.h"

namespace tidemark {

class MemoryWatch {
 public:
  struct Task {
    Bytes grant = 0;
    bool known = false;  // Whether the grant should be enough.
    bool may_be_requeued = false;
    std::string kind;  // See kind_of().
  };

  explicit MemoryWatch(Bytes capacity) : capacity_(capacity) {}

  void begin(TaskIndex index, Task task, Seconds now);
  void observe(TaskIndex index, Bytes in_use, Seconds now);
  // `peak` is empty if the task was not measured.
  void end(TaskIndex index, std::optional<Bytes> peak);

  // What a task of that kind is likely to need: as much as the largest so far. 0 for the first.
  [[nodiscard]] Bytes guess(const std::string& kind) const;
  // For the first of a kind: as much as the largest task of unknown size so far, but half of the
  // pool at most, since it may be nothing like that one.
  [[nodiscard]] Bytes blind_guess() const;
  // The sums, over the running tasks, of their grants, their use, and what they are likely to want.
  [[nodiscard]] Bytes granted() const;
  [[nodiscard]] Bytes in_use() const;
  [[nodiscard]] Bytes expected() const;
  [[nodiscard]] Bytes room() const;

  // If the pool is overdrawn, gives the newest task that may be requeued, but never the oldest of
  // all, so that the run advances. There is no other victim until that task has ended.
  std::optional<TaskIndex> choose_victim();

 private:
  struct Watched {
    Task task;
    Count order = 0;
    Bytes in_use = 0;
    Bytes peak = 0;
    Bytes peak_at_last_rise = 0;
    Seconds last_rise{};
    bool growing = true;  // When it was last observed.
  };
  struct Kind {
    Bytes peak = 0;
    bool seen_to_end = false;
  };

  Kind& raise_peaks(const Task& task, Bytes size);
  [[nodiscard]] Bytes expected_of(const Watched& watched) const;

  Bytes capacity_;
  std::map<TaskIndex, Watched> running_;
  std::map<std::string, Kind> kinds_;
  std::optional<TaskIndex> victim_;
  Bytes largest_unknown_ = 0;
  Count begun_ = 0;
};

// Tasks are alike when they run one program, and their ids differ only in digits.
std::string kind_of(const TaskConfig& task);

}  // namespace tidemark
