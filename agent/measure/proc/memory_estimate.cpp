#include "measure/proc/memory_estimate.h"

#include <algorithm>

#include "base/clock.h"
#include "base/units.h"

namespace tidemark {
namespace {

constexpr Seconds kFirstBudget{0.1};
constexpr double kBudgetShare = 0.05;  // Of the time that has passed.

Bytes minus(Bytes from, Bytes amount) { return from - std::min(from, amount); }

}  // namespace

// When a process lets go of shared pages midway, those read after it claim them a second time.
// Such a reading is thrown away.
bool MemoryEstimator::read_shares(std::span<SampledSpace* const> spaces, Bytes tolerance) {
  const Instant began = now();
  std::vector<std::optional<MemoryShares>> shares;
  for (const SampledSpace* space : spaces) shares.push_back(procfs_.shares(space->pid));
  Bytes released = 0;
  for (const SampledSpace* space : spaces) {
    const auto after = procfs_.memory(space->pid).value_or(ProcessMemory{});
    released += minus(space->size() + space->memory.shmem, after.anon + after.swap + after.shmem);
  }
  spent_ += now() - began;
  if (released > tolerance) return false;

  for (std::size_t i = 0; i < spaces.size(); ++i)
    if (const auto& share = shares[i])
      spaces[i]->excess = {minus(spaces[i]->size(), share->anon),
                           minus(spaces[i]->memory.shmem, share->shmem)};
  return std::ranges::all_of(shares, [](const auto& share) { return share.has_value(); });
}

MemoryEstimate MemoryEstimator::estimate(std::span<SampledSpace* const> spaces, Seconds elapsed) {
  Bytes sizes = 0;
  Bytes forked_sizes = 0;
  Bytes shmem = 0;
  Bytes hugetlb = 0;
  Bytes largest = 0;
  Bytes largest_shmem = 0;
  for (const SampledSpace* space : spaces) {
    sizes += space->size();
    forked_sizes += space->forked ? space->size() : 0;
    shmem += space->memory.shmem;
    hugetlb += space->memory.hugetlb;
    largest = std::max(largest, space->size());
    largest_shmem = std::max(largest_shmem, space->memory.shmem);
  }
  const Bytes least = std::max(sizes - forked_sizes, largest);
  const Bytes tolerance = kMiB + (least + largest_shmem) / 50;
  const bool sharing_matters = sizes - least + shmem > tolerance;
  const bool affordable = spent_ < kFirstBudget + elapsed * kBudgetShare;
  const bool fresh = sharing_matters && affordable && read_shares(spaces, tolerance);

  Bytes anon = 0;
  Bytes shared = 0;
  for (SampledSpace* space : spaces) {
    // Until it is read, a fork is taken to share all that it can.
    const MemoryShares guess{space->forked ? space->parent_size : 0, space->memory.shmem};
    const MemoryShares excess = sharing_matters ? space->excess.value_or(guess) : MemoryShares{};
    space->held = minus(space->size(), excess.anon);
    anon += space->held;
    shared += minus(space->memory.shmem, excess.shmem);
  }
  anon = std::max(anon, least);
  const bool all_read =
      std::ranges::all_of(spaces, [](const auto* space) { return space->excess.has_value(); });
  if (!all_read) shared = std::max(shared, largest_shmem);
  // Mapped shared memory may be an outsider's, so it is never certain.
  return {.total = anon + shared + hugetlb, .shared = shared, .certain = fresh ? anon : least};
}

}  // namespace tidemark
