#include "dag/state/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/units.h"
#include "config/text/lines.h"

namespace tidemark {
namespace {

constexpr std::string_view kHistoryFile = "history";
constexpr std::string_view kHistoryFormat = "tidemark dag history 1";
constexpr std::chrono::days kForgetAfter{400};  // A yearly task is still known.
constexpr double kWeightOfLatest = 0.5;
constexpr std::chrono::days kShortestEra{90};
constexpr std::int64_t kFewestRunsAnEra = 20;

// A line is the key and these numbers. A cost is in microseconds, and -1 if it is not known.
using LessonNumbers = std::array<std::int64_t, 7>;

LessonNumbers numbers_of(const TaskLesson& lesson) {
  return {lesson.cost ? std::llround(lesson.cost->count() * 1e6) : -1,
          lesson.era_memory_mb,
          lesson.last_era_memory_mb,
          lesson.memory_is_lower_bound ? 1 : 0,
          lesson.era_runs,
          lesson.era_began.time_since_epoch().count(),
          lesson.last_seen.time_since_epoch().count()};
}

std::optional<TaskLesson> parse_lesson(std::string_view line) {
  constexpr std::int64_t kMost = std::int64_t{1} << 50;
  LessonNumbers numbers{};
  for (std::int64_t& number : numbers) {
    number = to_number(take_until(line, " ")).value_or(kMost);
    if (number < -1 || number >= kMost) return std::nullopt;
  }
  const auto [cost, memory, last_memory, lower_bound, runs, began, seen] = numbers;
  return TaskLesson{
      .cost = cost < 0 ? std::nullopt : std::optional<Seconds>(std::chrono::microseconds(cost)),
      .era_memory_mb = memory,
      .last_era_memory_mb = last_memory,
      .memory_is_lower_bound = lower_bound != 0,
      .era_runs = runs,
      .era_began = WallTime(std::chrono::seconds(began)),
      .last_seen = WallTime(std::chrono::seconds(seen))};
}

}  // namespace

TaskObservation TaskObservation::of(const RunRecord& record) {
  const Bytes suggested = record.used(&Resources::suggested_memory_bytes).value_or(0);
  TaskObservation seen{.duration = record.duration.value_or(Seconds()),
                       .memory_mb = static_cast<std::int64_t>(suggested / kMiB),
                       .at = whole_second(record.started_at ? *record.started_at : wall_clock())};
  const bool killed = record.signal || record.limit || record.outcome == Outcome::cancelled ||
                      record.used(&Resources::oom_kills) > 0U;
  if (record.outcome != Outcome::success) seen.ending = killed ? Ending::killed : Ending::failure;
  return seen;
}

void TaskLesson::learn(const TaskObservation& seen) {
  using enum TaskObservation::Ending;
  last_seen = std::max(last_seen, seen.at);
  if (seen.ending == success)
    cost = cost ? *cost + (seen.duration - *cost) * kWeightOfLatest : seen.duration;
  else if (cost || seen.ending == killed)
    cost = std::max(cost.value_or(Seconds()), seen.duration);

  if (seen.memory_mb == 0) return;
  if (era_runs >= kFewestRunsAnEra && seen.at - era_began >= kShortestEra) {
    last_era_memory_mb = std::exchange(era_memory_mb, 0);
    era_runs = 0;
  }
  if (era_runs == 0) era_began = seen.at;
  if (seen.ending == success) {
    ++era_runs;
    memory_is_lower_bound = false;
  } else if (seen.memory_mb > std::max(era_memory_mb, last_era_memory_mb)) {
    memory_is_lower_bound = true;
  }
  era_memory_mb = std::max(era_memory_mb, seen.memory_mb);
}

std::int64_t TaskLesson::memory_mb() const {
  const std::int64_t most = std::max(era_memory_mb, last_era_memory_mb);
  return memory_is_lower_bound ? most + most / 2 : most;
}

Digest task_digest(const TaskConfig& task) {
  Digest digest;
  digest.add(task.id);
  for (const std::string& word : task.command) digest.add(word);
  return digest;
}

// A damaged line costs one task its history, and no more.
Status TaskHistory::load() {
  const std::string whole = TRY(files_.read(kHistoryFile));
  std::string_view text = whole;
  TRY(files_.take_format_line(kHistoryFile, text, kHistoryFormat));
  lessons_.clear();
  while (auto line = take_whole_line(text)) {
    const auto key = to_number<Key>(take_until(*line, " "));
    if (const auto lesson = parse_lesson(*line); key && lesson) lessons_[*key] = *lesson;
  }
  return {};
}

const TaskLesson* TaskHistory::find(const TaskConfig& task) const {
  const auto found = lessons_.find(task_digest(task).value());
  return found == lessons_.end() ? nullptr : &found->second;
}

void TaskHistory::note(const TaskConfig& task, const TaskObservation& seen) {
  unsaved_.emplace_back(task_digest(task).value(), seen);
}

Status TaskHistory::save() {
  if (unsaved_.empty()) return {};
  const Fd lock = TRY(files_.lock(kHistoryFile, StateFiles::IfLocked::wait));
  TRY(load());
  for (const auto& [key, seen] : unsaved_) lessons_[key].learn(seen);
  const WallTime oldest = unsaved_.back().second.at - kForgetAfter;
  std::string text = fmt::format("{}\n", kHistoryFormat);
  for (const auto& [key, lesson] : lessons_)
    if (lesson.last_seen >= oldest)
      text += fmt::format("{} {}\n", key, fmt::join(numbers_of(lesson), " "));
  TRY(files_.replace(kHistoryFile, text));
  unsaved_.clear();
  return {};
}

}  // namespace tidemark
