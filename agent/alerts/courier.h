// Delivers in the background. Each destination has its own queue and threads, so one that is slow
// delays no other, and no thread exists while there is nothing to send.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace tidemark {

struct Delivery {
  std::string destination;
  int at_once = 1;  // How many may be on their way there. With one, they arrive in order.
  Bytes size = 0;
  std::function<Status()> attempt;           // Made again after an error whose code is EAGAIN.
  std::function<void(const Error&)> failed;  // Called on any thread, once there is no more hope.
};

class Courier {
 public:
  static constexpr Bytes kMostBytesForOne = 4 * kMiB;

  // There is one retry for each pause.
  explicit Courier(std::vector<Seconds> pauses) : pauses_(std::move(pauses)) {}
  // Waits for what is under way.
  ~Courier();

  // Never blocks. A delivery for which there is no room fails at once.
  void send(const Delivery& delivery);

 private:
  struct Lane {
    std::deque<Delivery> waiting;
    Bytes held = 0;
    int threads = 0;
  };

  Status enqueue(const Delivery& delivery);
  void work_through(const std::string& destination);
  void deliver(const Delivery& delivery) const;

  std::vector<Seconds> pauses_;
  std::mutex mutex_;
  std::condition_variable lane_closed_;
  std::map<std::string, Lane> lanes_;
  Bytes held_ = 0;
};

}  // namespace tidemark
