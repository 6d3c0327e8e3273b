// The pipes into which local tasks write.
#pragma once

#include <array>

#include "dag/engine/executor.h"
#include "exec/output/output_capture.h"

namespace tidemark {

// Each task's output is held until it ends. Making pipes is a good part of the cost of a short
// task, so they are reused once no process of the last task can still write to them.
class TaskOutput {
 public:
  struct Streams {
    std::array<OutputCapture, 2> captures;  // stdout and stderr.
    TaskIndex task = 0;
    bool outlived = false;  // The task has ended, but its survivors may still write.
  };

  static Result<TaskOutput> open();

  // Readable when update() has something to do.
  [[nodiscard]] int wake_fd() const { return held_ ? -1 : ready_.get(); }
  // While held, nothing is read but from a task that has ended.
  void hold(bool held) { held_ = held; }
  void update(TaskEvents& events);

  Result<Streams*> begin(TaskIndex task, Bytes most_kept);
  static void pass_on(Streams& streams, TaskEvents& events);
  // Does nothing where only the two ends of the output are kept.
  static void pass_on_lines(Streams& streams, TaskEvents& events);
  // There must have been an update() since the task's command ended.
  void end(Streams& streams, bool surely_alone, TaskEvents& events);

 private:
  explicit TaskOutput(Fd ready) : ready_(std::move(ready)) {}
  Result<Streams*> add_streams();

  Fd ready_;  // An epoll.
  // Events carry a key and no pointer, as a child before its exec keeps closed pipes in the epoll.
  std::map<Count, Streams> streams_;
  Count made_ = 0;
  std::vector<Streams*> idle_;
  bool held_ = false;
  bool drained_ = false;  // The last update() read every pipe that held anything.
};

}  // namespace tidemark
