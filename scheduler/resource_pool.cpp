#include "tidemark/resource_pool.h"

#include <stdexcept>
#include <utility>

namespace tidemark {

void Lease::GiveBack::operator()(ResourcePool* pool) const {
  const std::scoped_lock lock(pool->mutex_);
  pool->leave(ticket);
}

ResourcePool::ResourcePool(Amounts capacities, std::size_t most_snapshots)
    : allocator_(std::move(capacities)), most_snapshots_(most_snapshots) {
  if (const auto checked = check_capacities(allocator_.capacities()); !checked)
    throw std::invalid_argument(checked.error());
}

ResourcePool::Acquired ResourcePool::acquire(const Requirements& need, std::string name,
                                             std::optional<Seconds> timeout,
                                             const std::stop_token& stop) {
  using enum AcquireError::Reason;
  std::unique_lock lock(mutex_);
  const Allocator::Ticket ticket = next_ticket_++;
  if (auto asked = allocator_.request(ticket, need.resources); !asked)
    return tl::unexpected(AcquireError{impossible, std::move(asked.error())});
  clients_[ticket].name = std::move(name);
  serve_waiters();
  if (!allocator_.granted(ticket)) await(lock, ticket, timeout, stop);
  if (!allocator_.granted(ticket)) {
    AcquireError error{stop.stop_requested() ? cancelled : unavailable,
                       allocator_.why_waiting(ticket)};
    leave(ticket);
    return tl::unexpected(std::move(error));
  }
  Lease lease;
  lease.resources_ = allocator_.amounts(ticket);
  lease.gpus_ = allocator_.gpus(ticket);
  lease.pool_ = {this, {ticket}};
  return lease;
}

ResourcePool::Acquired ResourcePool::try_acquire(const Requirements& need, std::string name) {
  return acquire(need, std::move(name), Seconds::zero());
}

// Each waiter sleeps on a variable of its own, so that a release wakes only those that it serves.
void ResourcePool::await(std::unique_lock<std::mutex>& lock, Allocator::Ticket ticket,
                         std::optional<Seconds> timeout, const std::stop_token& stop) {
  if (timeout && timeout->count() <= 0) return;
  constexpr Seconds kForEver = std::chrono::years(100);  // More would overflow the clock.
  std::condition_variable_any wake;
  clients_[ticket].wake = &wake;
  wake.wait_for(lock, stop, std::min(kForEver, timeout.value_or(kForEver)),
                [&] { return allocator_.granted(ticket); });
  clients_[ticket].wake = nullptr;
}

void ResourcePool::leave(Allocator::Ticket ticket) {
  const bool held = allocator_.granted(ticket);
  allocator_.release(ticket);
  const auto client = clients_.extract(ticket);
  if (held) record(PoolEvent::released, client.mapped().name);
  serve_waiters();
}

void ResourcePool::serve_waiters() {
  while (const auto ticket = allocator_.grant_next()) {
    const Client& client = clients_[*ticket];
    record(PoolEvent::acquired, client.name);
    if (client.wake != nullptr) client.wake->notify_one();
  }
}

void ResourcePool::record(PoolEvent event, const std::string& name) {
  const auto now = Clock::now();
  if (!first_event_) first_event_ = now;
  timeline_.snapshots.push_back(
      {now - *first_event_, allocator_.allocated(), allocator_.available(), name, event});
  if (timeline_.snapshots.size() <= most_snapshots_) return;
  timeline_.snapshots.pop_front();
  ++timeline_.forgotten;
}

Amounts ResourcePool::available() const {
  const std::scoped_lock lock(mutex_);
  return allocator_.available();
}

Amounts ResourcePool::allocated() const {
  const std::scoped_lock lock(mutex_);
  return allocator_.allocated();
}

std::size_t ResourcePool::waiting() const {
  const std::scoped_lock lock(mutex_);
  return allocator_.waiting();
}

ResourceTimeline ResourcePool::timeline() const {
  const std::scoped_lock lock(mutex_);
  return {timeline_.snapshots, timeline_.forgotten, allocator_.peak()};
}

}  // namespace tidemark
