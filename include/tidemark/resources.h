// Amounts of named resources: what a pool has and what a task needs.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tl/expected.hpp>

namespace tidemark {

using Seconds = std::chrono::duration<double>;

// A value, or one line for the user on what was refused.
template <typename T>
using Checked = tl::expected<T, std::string>;

using Amount = std::int64_t;
// A resource that is not named counts as zero.
using Amounts = std::map<std::string, Amount, std::less<>>;

inline constexpr const char* kGpu = "gpu";
inline constexpr const char* kCpuSlots = "cpu_slots";
inline constexpr const char* kMemoryMb = "memory_mb";

inline Amount amount_of(const Amounts& amounts, std::string_view resource) {
  const auto found = amounts.find(resource);
  return found == amounts.end() ? 0 : found->second;
}

// As in "cpu_slots=1, gpu=2".
std::string amounts_text(const Amounts& amounts);

// Refuses a negative capacity.
Checked<void> check_capacities(const Amounts& capacities);
// Refuses a need that is negative or can never be met. The message continues the name of whoever
// has the need: "needs gpu=8, but the pool has gpu=4".
Checked<void> check_need(const Amounts& need, const Amounts& capacities);

struct Requirements {
  Amounts resources;

  static Requirements gpu(Amount count) { return {{{kGpu, count}}}; }
  static Requirements cpu(Amount slots) { return {{{kCpuSlots, slots}}}; }
  static Requirements memory(Amount megabytes) { return {{{kMemoryMb, megabytes}}}; }

  [[nodiscard]] bool fits(const Amounts& available) const;

  friend Requirements operator+(Requirements sum, const Requirements& more) {
    for (const auto& [resource, amount] : more.resources) sum.resources[resource] += amount;
    return sum;
  }
};

}  // namespace tidemark
