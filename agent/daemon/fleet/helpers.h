#pragma once

#include <map>

#include "daemon/event_loop.h"
#include "exec/subprocess.h"
#include "protocol/orders.h"

namespace tidemark {

// Has children do what the daemon must not: ask a collector, and post to a peer. Each is a
// tidemark-pools that reads one order, gives up root, carries the order out and ends.
class HelperProcesses {
 public:
  using Done = std::function<void(Result<HelperAnswer>)>;

  explicit HelperProcesses(EventLoop& loop) : loop_(loop) {}

  // The order's timeout is the child's to keep. One that overstays it is killed.
  void send(HelperOrder order, Variables variables, Done done);
  void child_ended(pid_t pid, int wait_status);

 private:
  struct Helper {
    Subprocess process;
    Done done;
    EventLoop::Wait overdue;
  };

  EventLoop& loop_;
  std::map<pid_t, Helper> under_way_;
};

}  // namespace tidemark
