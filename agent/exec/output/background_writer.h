// Output for a reader that may pause: a pager, a stalled ssh, a terminal under Ctrl-S.
#pragma once

#include <memory>
#include <thread>

#include "base/result.h"
#include "tidemark/types.h"

namespace tidemark {

// Writes in order on a thread of its own, so that no reader can hold up supervision. O_NONBLOCK
// would not do, since it would also change the descriptor for everyone who shares it.
class BackgroundWriter {
 public:
  BackgroundWriter();
  BackgroundWriter(BackgroundWriter&&) = default;
  BackgroundWriter& operator=(BackgroundWriter&&) = delete;
  // What is still unwritten is dropped.
  ~BackgroundWriter();

  // Queues the bytes, and never waits. After an error on a descriptor, its output is dropped.
  void write(int fd, std::string bytes);
  [[nodiscard]] Bytes backlog() const;
  [[nodiscard]] Status status_of(int fd) const;

  // Waits until no more than `most` is unwritten. If this process has been asked to end, it gives
  // up on a reader that takes nothing for a second.
  Status drain(Bytes most = 0);

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;  // The thread may outlive us, stuck in a write.
  std::thread thread_;
};

// write_all, except that it gives up as drain() does.
Status write_to_reader(int fd, std::string_view bytes);

}  // namespace tidemark
