// Named resources that threads share.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "tidemark/allocator.h"

namespace tidemark {

enum class PoolEvent : std::uint8_t { acquired, released };

// The pool just after an event.
struct ResourceSnapshot {
  Seconds timestamp{};  // Since the first snapshot.
  Amounts allocated;
  Amounts available;
  std::string node_name;
  PoolEvent event = PoolEvent::acquired;
};

struct ResourceTimeline {
  std::deque<ResourceSnapshot> snapshots;  // The newest, oldest first.
  std::size_t forgotten = 0;               // How many came before those.
  Amounts peak_utilization;                // Over all time.
};

struct AcquireError {
  enum class Reason : std::uint8_t { impossible, unavailable, cancelled };
  Reason reason = Reason::impossible;
  std::string message;
};

class ResourcePool;

// Holds resources until it is released or destroyed, which must be before its pool is.
class Lease {
 public:
  Lease() = default;

  void release() { pool_.reset(); }
  [[nodiscard]] const Amounts& resources() const { return resources_; }
  [[nodiscard]] const std::vector<int>& gpus() const { return gpus_; }

 private:
  friend ResourcePool;
  struct GiveBack {
    Allocator::Ticket ticket;
    void operator()(ResourcePool* pool) const;
  };

  std::unique_ptr<ResourcePool, GiveBack> pool_;
  Amounts resources_;
  std::vector<int> gpus_;
};

// Every method is thread-safe. Requests are granted whole and in turn, as Allocator describes.
class ResourcePool {
 public:
  using Acquired = tl::expected<Lease, AcquireError>;
  static constexpr std::size_t kDefaultSnapshots = 65536;

  // Throws std::invalid_argument for a negative capacity.
  explicit ResourcePool(Amounts capacities, std::size_t most_snapshots = kDefaultSnapshots);

  // Waits for all of `need`, holding none of it meanwhile. `name` labels the timeline.
  [[nodiscard]] Acquired acquire(const Requirements& need, std::string name = {},
                                 std::optional<Seconds> timeout = {},
                                 const std::stop_token& stop = {});
  // Never waits, and does not take what has been set aside for a waiter.
  [[nodiscard]] Acquired try_acquire(const Requirements& need, std::string name = {});

  [[nodiscard]] const Amounts& capacities() const { return allocator_.capacities(); }
  [[nodiscard]] Amounts available() const;
  [[nodiscard]] Amounts allocated() const;
  [[nodiscard]] std::size_t waiting() const;
  [[nodiscard]] ResourceTimeline timeline() const;

 private:
  friend Lease;
  using Clock = std::chrono::steady_clock;
  struct Client {
    std::string name;
    std::condition_variable_any* wake = nullptr;  // While it waits.
  };

  void await(std::unique_lock<std::mutex>& lock, Allocator::Ticket ticket,
             std::optional<Seconds> timeout, const std::stop_token& stop);
  void leave(Allocator::Ticket ticket);
  void serve_waiters();
  void record(PoolEvent event, const std::string& name);

  mutable std::mutex mutex_;
  Allocator allocator_;
  std::unordered_map<Allocator::Ticket, Client> clients_;
  Allocator::Ticket next_ticket_ = 0;
  std::size_t most_snapshots_;
  std::optional<Clock::time_point> first_event_;
  ResourceTimeline timeline_;
};

}  // namespace tidemark
