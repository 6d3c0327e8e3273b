// Delivers in the background. Each destination has its own queue and threads, so one that is slow
// delays no other, and no thread exists while there is nothing to send.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "base/units.h"

namespace tidemark {

struct Delivery {
  std::string destination;
  int at_once = 1;  // How many attempts may run at this destination. 1 keeps them in order.
  Bytes size = 0;
  std::function<Status()> attempt;
  std::function<void(const Status&)> done;  // Called once, on any thread.
};

class DeliveryQueue {
 public:
  static constexpr Bytes kMostBytesForOne = 4 * kMiB;

  // Waits until every queued delivery has been attempted.
  ~DeliveryQueue();

  // Never blocks. A delivery for which there is no room fails at once, as `unavailable`.
  void send(const Delivery& delivery);

 private:
  struct Lane {
    std::deque<Delivery> waiting;
    Bytes held = 0;
    int threads = 0;
  };

  Status enqueue(const Delivery& delivery);
  void work_through(const std::string& destination);

  std::mutex mutex_;
  std::condition_variable lane_closed_;
  std::map<std::string, Lane> lanes_;
  Bytes held_ = 0;
};

}  // namespace tidemark
