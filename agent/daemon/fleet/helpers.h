#pragma once

#include <map>

#include "base/files.h"
#include "daemon/event_loop.h"
#include "model/json.h"

namespace tidemark {

// Has children do what the daemon must not: ask a collector, and post to a peer. Each is a
// tidemark-pools that reads one order, gives up root, carries the order out and ends.
class Errands {
 public:
  using Done = std::function<void(Result<Json>)>;
  using Variables = std::map<std::string, std::string>;

  explicit Errands(EventLoop& loop) : loop_(loop) {}

  // The order's "timeout" is the child's to keep. One that overstays it is killed.
  void send(Json order, const Variables& variables, Done done);
  void child_ended(pid_t pid);

 private:
  struct Errand {
    Fd answer;
    Done done;
    EventLoop::Wait overdue;
  };

  EventLoop& loop_;
  std::map<pid_t, Errand> under_way_;
};

}  // namespace tidemark
