// Who gets a pool's resources next. It never blocks, takes no lock and reads no clock.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/resources.h"

namespace tidemark {

// Requests are granted whole, by rank and then by arrival. One that does not fit is passed over,
// but once the first in line has been passed kPatience times, what it needs is set aside for it as
// it comes free. Each call costs O(log n) in the number of waiters.
class Allocator {
 public:
  // Names a request. The caller chooses it, and may use it again once it is released.
  using Ticket = std::uint64_t;
  static constexpr unsigned kPatience = 8;

  explicit Allocator(Amounts capacities);
  Allocator(Allocator&&) noexcept;
  Allocator& operator=(Allocator&&) noexcept;
  ~Allocator();

  // Joins the line; lower ranks go first. Refuses what check_need() does.
  Checked<void> request(Ticket ticket, const Amounts& need, std::uint64_t rank = 0);
  // Grants one request, if any can be. After any change, call it until it gives nothing.
  std::optional<Ticket> grant_next();
  // Gives a grant back, or leaves the line. An unknown ticket is ignored.
  void release(Ticket ticket);

  // Changes what a grant holds, to follow live use. It may overdraw the pool, and then nobody who
  // needs that resource is granted. The GPUs' indices stay as they are.
  void resize(Ticket ticket, std::string_view resource, Amount amount);
  // Keeps this much free, in place of any earlier amount. To make progress sure, it does not count
  // while nothing is granted.
  void withhold(std::string_view resource, Amount amount);

  [[nodiscard]] bool granted(Ticket ticket) const;
  // What the request holds or waits for, without the zeros.
  [[nodiscard]] Amounts amounts(Ticket ticket) const;
  // Which GPUs a grant holds: the lowest indices that were free.
  [[nodiscard]] const std::vector<int>& gpus(Ticket ticket) const;
  // As in "needs gpu=3, and 2 of 4 are free".
  [[nodiscard]] std::string why_waiting(Ticket ticket) const;

  [[nodiscard]] const Amounts& capacities() const;
  [[nodiscard]] Amounts allocated() const;
  [[nodiscard]] Amounts available() const;
  [[nodiscard]] Amounts peak() const;  // The most that was ever allocated.
  [[nodiscard]] std::size_t waiting() const;
  [[nodiscard]] std::size_t grants() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tidemark
