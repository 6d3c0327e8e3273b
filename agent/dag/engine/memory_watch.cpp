#include "dag/engine/memory_watch.h"

#include <algorithm>
#include <cctype>
#include <functional>

#include "base/units.h"

namespace tidemark {
namespace {

// A task counts as growing for this long after its start, and after each rise of a sixteenth.
constexpr Seconds kSettling{0.15};
// What a growing task of unknown size is assumed to want, so a small pool starts one at a time.
constexpr Bytes kBenefitOfDoubt = 512 * kMiB;

Bytes with_margin(Bytes size) { return size + size / 8; }

Bytes sum_over(const auto& running, const auto& size_of) {
  Bytes sum = 0;
  for (const auto& [index, watched] : running) sum += std::invoke(size_of, watched);
  return sum;
}

}  // namespace

void MemoryWatch::begin(TaskIndex index, Task task, Seconds now) {
  kinds_.try_emplace(task.kind);
  running_[index] = {.task = std::move(task), .order = begun_++, .last_rise = now};
}

MemoryWatch::Kind& MemoryWatch::raise_peaks(const Task& task, Bytes size) {
  if (!task.known) largest_unknown_ = std::max(largest_unknown_, size);
  Kind& kind = kinds_[task.kind];
  kind.peak = std::max(kind.peak, size);
  return kind;
}

void MemoryWatch::observe(TaskIndex index, Bytes in_use, Seconds now) {
  Watched& watched = running_.at(index);
  watched.in_use = in_use;
  watched.peak = std::max(watched.peak, in_use);
  raise_peaks(watched.task, in_use);
  if (in_use > watched.peak_at_last_rise + std::max(watched.peak_at_last_rise / 16, kMiB)) {
    watched.peak_at_last_rise = in_use;
    watched.last_rise = now;
  }
  watched.growing = now - watched.last_rise < kSettling;
}

void MemoryWatch::end(TaskIndex index, std::optional<Bytes> peak) {
  if (victim_ == index) victim_.reset();
  const auto ended = running_.extract(index);
  if (ended && peak) raise_peaks(ended.mapped().task, *peak).seen_to_end = true;
}

Bytes MemoryWatch::guess(const std::string& kind) const {
  const auto found = kinds_.find(kind);
  return found == kinds_.end() ? 0 : std::min(with_margin(found->second.peak), capacity_);
}

Bytes MemoryWatch::blind_guess() const {
  return std::min(with_margin(largest_unknown_), capacity_ / 2);
}

Bytes MemoryWatch::expected_of(const Watched& watched) const {
  const Task& task = watched.task;
  if (task.known && watched.peak <= task.grant) return task.grant;
  const Kind& kind = kinds_.at(task.kind);
  // Growth up to the peak of the task's kind is no surprise.
  const bool uncharted = task.known || !kind.seen_to_end || watched.peak >= kind.peak;
  const Bytes own = watched.growing && uncharted ? 2 * watched.peak : with_margin(watched.peak);
  if (task.known) return own;
  const Bytes doubt = watched.growing && !kind.seen_to_end ? kBenefitOfDoubt : 0;
  return std::max({task.grant, own, doubt, with_margin(kind.peak)});
}

Bytes MemoryWatch::granted() const {
  return sum_over(running_, [](const Watched& watched) { return watched.task.grant; });
}

Bytes MemoryWatch::in_use() const { return sum_over(running_, &Watched::in_use); }

Bytes MemoryWatch::expected() const {
  return sum_over(running_, [this](const Watched& watched) { return expected_of(watched); });
}

Bytes MemoryWatch::room() const { return capacity_ - std::min(capacity_, expected()); }

std::optional<TaskIndex> MemoryWatch::choose_victim() {
  if (victim_ || in_use() <= capacity_) return std::nullopt;
  const auto order = [](const auto& entry) { return entry.second.order; };
  Count newest = order(*std::ranges::min_element(running_, {}, order));
  for (const auto& [index, watched] : running_) {
    // Ending a task that holds next to nothing would waste its work and free no memory.
    if (!watched.task.may_be_requeued || watched.order <= newest ||
        watched.in_use < capacity_ / 100)
      continue;
    newest = watched.order;
    victim_ = index;
  }
  return victim_;
}

std::string kind_of(const TaskConfig& task) {
  std::string kind = task.id;
  std::erase_if(kind, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return kind + '\n' + task.command.front();
}

}  // namespace tidemark
