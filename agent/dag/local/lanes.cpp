#include "dag/local/lanes.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>
#include <vector>

#include "base/clock.h"

namespace tidemark {
namespace {

constexpr int kInterruption = SIGURG;  // Unused by us, and ignored by default in a child.

}  // namespace

void Lanes::run(std::size_t count, const std::function<bool()>& round) {
  struct sigaction interrupting{};
  interrupting.sa_handler = [](int) {};
  sigaction(kInterruption, &interrupting, nullptr);
  std::exception_ptr failure;
  const auto lane = [&] {
    const std::scoped_lock turn(turn_);
    try {
      while (goes_on_)
        if (!round()) goes_on_ = false;
    } catch (...) {
      if (!failure) failure = std::current_exception();
      goes_on_ = false;
    }
    unparking_.notify_all();
  };
  std::vector<std::future<void>> others;
  others.reserve(count);
  running_ = goes_on_ = true;
  // A lane for which no thread can be had is deferred, and so does nothing.
  while (others.size() + 1 < count)
    others.push_back(std::async(std::launch::async | std::launch::deferred, lane));
  lane();
  for (auto& other : others) {
    // The signal is repeated, since it can come just before the lane begins to wait.
    while (other.wait_for(std::chrono::milliseconds(1)) == std::future_status::timeout) {
      const std::scoped_lock turn(turn_);
      for (const pid_t thread : awaiting_) tgkill(getpid(), thread, kInterruption);
    }
    other.get();
  }
  running_ = false;
  if (failure) std::rethrow_exception(failure);
}

void Lanes::aside(const std::function<void()>& call) {
  if (!running_) return call();
  turn_.unlock();
  try {
    call();
  } catch (...) {
    take_turn();
    throw;
  }
  take_turn();
}

// A turn is shorter than it takes to wake a CPU that has gone idle, so a lane spins first.
void Lanes::take_turn() {
  const Instant give_up = now() + std::chrono::microseconds(250);
  while (!turn_.try_lock()) {
    if (now() >= give_up) return turn_.lock();
    std::this_thread::yield();
  }
}

// Unlike a pidfd or SIGCHLD, waitid wakes its caller on the CPU that the child is leaving.
void Lanes::await_child(pid_t child) {
  if (!goes_on_) return;
  const auto entry = awaiting_.insert(gettid()).first;
  aside([child] {
    sigset_t interruption;
    sigemptyset(&interruption);
    sigaddset(&interruption, kInterruption);
    sigset_t before;
    pthread_sigmask(SIG_UNBLOCK, &interruption, &before);
    siginfo_t ending{};
    waitid(P_PID, child, &ending, WEXITED | WNOWAIT);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  });
  awaiting_.erase(entry);
}

void Lanes::park() {
  if (goes_on_) unparking_.wait(turn_);
}

}  // namespace tidemark
