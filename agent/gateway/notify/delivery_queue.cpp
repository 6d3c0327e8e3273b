#include "gateway/notify/delivery_queue.h"

#include <thread>

namespace tidemark {
namespace {

constexpr Bytes kMostBytes = 16 * kMiB;
constexpr std::size_t kMostDestinations = 256;

// The memory that a delivery holds, with an allowance for its settings and its place in the queue.
Bytes weight(const Delivery& delivery) { return delivery.size + kKiB; }

}  // namespace

DeliveryQueue::~DeliveryQueue() {
  std::unique_lock lock(mutex_);
  lane_closed_.wait(lock, [this] { return lanes_.empty(); });
}

void DeliveryQueue::send(const Delivery& delivery) {
  if (const Status queued = enqueue(delivery); !queued)
    delivery.done(fail(ErrorKind::unavailable, "{}", queued.error().message));
}

Status DeliveryQueue::enqueue(const Delivery& delivery) {
  const std::scoped_lock lock(mutex_);
  const auto known = lanes_.find(delivery.destination);
  const bool full = known == lanes_.end()
                        ? lanes_.size() >= kMostDestinations
                        : known->second.held + weight(delivery) > kMostBytesForOne;
  if (full || held_ + weight(delivery) > kMostBytes) return fail("too many reports are waiting");
  if (known == lanes_.end() || known->second.threads < delivery.at_once) {
    try {
      std::thread(&DeliveryQueue::work_through, this, delivery.destination).detach();
    } catch (const std::system_error& error) {
      return fail("cannot start a thread: {}", error.what());
    }
    ++lanes_[delivery.destination].threads;
  }
  Lane& lane = lanes_[delivery.destination];
  lane.waiting.push_back(delivery);
  lane.held += weight(delivery);
  held_ += weight(delivery);
  return {};
}

void DeliveryQueue::work_through(const std::string& destination) {
  std::unique_lock lock(mutex_);
  Lane& lane = lanes_.at(destination);
  while (!lane.waiting.empty()) {
    const Delivery delivery = std::move(lane.waiting.front());
    lane.waiting.pop_front();
    lock.unlock();
    delivery.done(delivery.attempt());
    lock.lock();
    lane.held -= weight(delivery);
    held_ -= weight(delivery);
  }
  if (--lane.threads > 0) return;
  lanes_.erase(destination);
  lane_closed_.notify_all();
}

}  // namespace tidemark
