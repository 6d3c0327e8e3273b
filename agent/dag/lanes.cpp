#include "dag/lanes.h"

#include <future>
#include <thread>
#include <vector>

namespace tidemark {

void Lanes::run(std::size_t count, const std::function<bool()>& round) {
  bool goes_on = true;
  const auto lane = [&] {
    const std::scoped_lock turn(turn_);
    while (goes_on)
      if (!round()) goes_on = false;
    unparking_.notify_all();
  };
  running_ = true;
  std::vector<std::future<void>> others;
  // Deferred, and so idle, if no thread can be had.
  while (others.size() + 1 < count)
    others.push_back(std::async(std::launch::async | std::launch::deferred, lane));
  lane();
  for (auto& other : others) other.get();
  running_ = false;
}

void Lanes::aside(const std::function<void()>& call) {
  if (running_) turn_.unlock();
  call();
  if (running_) take_turn();
}

// A turn is shorter than it takes to wake a CPU that has gone idle, so a lane sleeps only late.
void Lanes::take_turn() {
  const Instant give_up = now() + std::chrono::microseconds(250);
  while (!turn_.try_lock()) {
    if (now() >= give_up) return turn_.lock();
    std::this_thread::yield();
  }
}

void Lanes::park(Instant until) {
  ++parked_;
  unparking_.wait_for(turn_, until - now());
  --parked_;
}

}  // namespace tidemark
