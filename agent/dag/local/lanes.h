// Threads that take turns at one loop, so that one can work while another waits in a system call.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>

namespace tidemark {

// One lane has the turn at a time, and keeps it except within aside(), await_child() and park(). So
// the loop's state needs no lock of its own, but must be whole at those calls.
class Lanes {
 public:
  // Calls `round` over and over on this thread and on `count` - 1 more, or as many as can be had.
  // Returns when a round has given false and those under way have ended. A round that throws ends
  // them likewise, and its exception is then thrown from here.
  void run(std::size_t count, const std::function<bool()>& round);

  // Gives up the turn for as long as `call` takes. Outside run(), this just makes the call.
  void aside(const std::function<void()>& call);

  // Gives up the turn until the child has ended, or run() is to return. The child is not reaped.
  // The thread that called run() must not use this, since that thread interrupts the others.
  void await_child(pid_t child);

  // Puts to sleep a thread, other than run()'s, that has nothing to wait for. It may wake early.
  void park();
  void unpark_one() { unparking_.notify_one(); }

 private:
  void take_turn();

  std::mutex turn_;
  std::condition_variable_any unparking_;
  std::set<pid_t> awaiting_;  // The threads in await_child().
  bool running_ = false;
  bool goes_on_ = false;
};

}  // namespace tidemark
