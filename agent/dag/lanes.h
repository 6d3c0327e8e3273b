// Threads that take turns at one loop, so that one can work while another waits in a system call.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "base/clock.h"

namespace tidemark {

// One lane has the turn at a time, and keeps it except within aside() and park(). So the loop's
// state needs no lock of its own, but must be whole at those two calls.
class Lanes {
 public:
  // Calls `round` over and over on this thread and on `count` - 1 more, or as many as can be had.
  // Returns when a round has given false and those under way have ended.
  void run(std::size_t count, const std::function<bool()>& round);

  // Gives up the turn for as long as `call` takes. Outside run() it is a plain call.
  void aside(const std::function<void()>& call);

  // For a lane with nothing to wait for.
  void park(Instant until);
  [[nodiscard]] bool any_parked() const { return parked_ > 0; }
  void unpark_one() { unparking_.notify_one(); }

 private:
  void take_turn();

  std::mutex turn_;
  std::condition_variable_any unparking_;
  std::size_t parked_ = 0;
  bool running_ = false;
};

}  // namespace tidemark
