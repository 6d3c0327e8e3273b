#include "tidemark/watch.h"

#include <algorithm>
#include <utility>

#include "watch_size.h"

namespace tidemark {
namespace {

Symptom* find_open(WatchState& state, Condition condition) {
  const auto found = std::ranges::find(state.open, condition, &Symptom::condition);
  return found == state.open.end() ? nullptr : &*found;
}

// One that is open already takes the new figures, and does not alert again.
void open_condition(WatchState& state, Symptom symptom, Moment now) {
  Symptom* known = find_open(state, symptom.condition());
  symptom.since = known != nullptr ? known->since : now;
  symptom.alerted = known != nullptr && known->alerted;
  if (known != nullptr) {
    *known = std::move(symptom);
    return;
  }
  state.recovery_is_due = false;
  state.open.push_back(std::move(symptom));
}

bool close_condition(WatchState& state, Condition condition) {
  const Symptom* known = find_open(state, condition);
  if (known == nullptr) return false;
  if (known->alerted && std::ranges::count(state.mended, condition) == 0)
    state.mended.push_back(condition);
  std::erase_if(state.open, [&](const Symptom& open) { return open.condition() == condition; });
  return true;
}

// A recovery means that the job is well again, so it waits for the last condition to close.
void recover_if_well(WatchState& state) {
  if (state.open.empty() && state.failures_in_a_row == 0)
    state.recovery_is_due = !state.mended.empty();
}

// A start answers all that was due before it. It also answers the next due time if that is near,
// unless it is more likely a late start for an earlier one.
std::optional<Moment> awaited_after(const Schedule& schedule, Moment awaited, Moment start) {
  const auto next = due_after(schedule, start);
  if (!next) return std::nullopt;
  if (schedule.period() || *next - start > kEarliestStart) return std::max(awaited, *next);
  const auto following = due_after(schedule, *next);
  const bool is_early = awaited == *next || !following || *next - start < (*following - *next) / 2;
  if (!is_early) return std::max(awaited, *next);
  return following ? std::optional(std::max(awaited, *following)) : std::nullopt;
}

void count_start(WatchState& state, const Expectation& expected, Moment start) {
  state.latest_start = std::max(state.latest_start, start);
  if (!expected.schedule || !state.awaited) return;
  const auto before =
      std::exchange(state.awaited, awaited_after(*expected.schedule, *state.awaited, start));
  const Symptom* missed = find_open(state, Condition::missed);
  if (missed == nullptr || state.awaited == before) return;
  // A report of an old run answers an old due time, but not the silence since.
  if (start + kEarliestStart + expected.rules.grace >= missed->since)
    close_condition(state, Condition::missed);
}

// A reported run is not counted until it ends, since it may be taken back.
std::optional<Moment> unanswered(const WatchState& state, const Schedule& schedule) {
  auto awaited = state.awaited;
  for (const OpenRun& run : state.running)
    if (!run.seen && awaited) awaited = awaited_after(schedule, *awaited, run.started_at);
  return awaited;
}

std::optional<Symptom> find_missed(const WatchState& state, const Expectation& expected,
                                   Moment now) {
  const Seconds grace = expected.rules.grace;
  if (!expected.schedule || !state.awaited || now <= *state.awaited + grace) return std::nullopt;
  const auto due = unanswered(state, *expected.schedule);
  if (!due || now <= *due + grace) return std::nullopt;
  return Symptom{Symptom::Cause::overdue, due->time_since_epoch().count(), grace.count()};
}

Seconds stuck_limit(const OpenRun& run, const WatchRules& rules) {
  return rules.stuck_after.value_or(run.seen ? Seconds::max() : kUnseenRunIsStuck);
}

std::optional<Symptom> find_stuck(const WatchState& state, const WatchRules& rules, Moment now) {
  for (const OpenRun& run : state.running)
    if (const Seconds age = now - run.started_at; !run.written_off && age > stuck_limit(run, rules))
      return Symptom{Symptom::Cause::still_running, age.count(), stuck_limit(run, rules).count(),
                     run.id};
  return std::nullopt;
}

std::optional<OpenRun> remove_run(WatchState& state, const std::string& id) {
  const auto found = std::ranges::find(state.running, id, &OpenRun::id);
  if (found == state.running.end()) return std::nullopt;
  OpenRun run = std::move(*found);
  state.running.erase(found);
  return run;
}

void judge_failure(WatchState& state, const WatchRules& rules, const EndedRun& run, Moment now) {
  const auto failures = static_cast<double>(++state.failures_in_a_row);
  const auto cause =
      run.outcome == Outcome::success ? Symptom::Cause::expect : Symptom::Cause::failures;
  if (cause == Symptom::Cause::expect || state.failures_in_a_row >= rules.failures_before_alert)
    open_condition(
        state, {cause, failures, static_cast<double>(rules.failures_before_alert), run.id}, now);
}

// A run that was not measured does not show that a figure has come back.
bool lacks_figure_of(const RunSize& size, const Symptom& symptom) {
  using enum Symptom::Cause;
  if (symptom.cause == usual_memory) return !size.memory_bytes;
  return symptom.cause == usual_cpu ? !size.cpu_seconds
                                    : symptom.cause == usual_duration && !size.seconds;
}

void judge_success(WatchState& state, const WatchRules& rules, const EndedRun& run, Moment now) {
  state.failures_in_a_row = 0;
  close_condition(state, Condition::failed);
  const std::vector<Symptom> symptoms = judge_size(run.size, rules, state.successes);
  for (const Condition condition :
       {Condition::slow, Condition::too_short, Condition::over_budget}) {
    const auto found = std::ranges::find(symptoms, condition, &Symptom::condition);
    const Symptom* open = find_open(state, condition);
    if (found != symptoms.end())
      open_condition(state, {found->cause, found->value, found->limit, run.id}, now);
    else if (open != nullptr && !lacks_figure_of(run.size, *open))
      close_condition(state, condition);
  }
  // A regression that joined the baseline would soon be usual, and so would pass for a recovery.
  if (std::ranges::any_of(symptoms, &Symptom::is_from_baseline)) {
    state.regression = run.size;
  } else if (std::ranges::none_of(state.open, &Symptom::is_from_baseline)) {
    state.regression.reset();
    if (state.successes.size() >= kBaselineRuns) state.successes.erase(state.successes.begin());
    state.successes.push_back(run.size);
  }
  // Nobody may ever report the end of such a run, and it must not hide the next that is stuck.
  for (OpenRun& other : state.running)
    if (!other.seen && run.started_at - other.started_at > stuck_limit(other, rules))
      other.written_off = true;
}

bool is_outdated(const WatchState& state, const EndedRun& run, Moment now) {
  const bool clock_went_back = state.latest_judged > now + kEarliestStart;
  return run.size.seconds && run.started_at + Seconds(*run.size.seconds) < state.latest_judged &&
         !clock_went_back;
}

}  // namespace

Condition Symptom::condition() const {
  using enum Condition;
  static constexpr std::array kOfCause{missed,      failed,      failed,     stuck,
                                       slow,        slow,        too_short,  over_budget,
                                       over_budget, over_budget, over_budget};
  return kOfCause.at(static_cast<std::size_t>(cause));
}

bool Symptom::is_from_baseline() const {
  return cause == Cause::usual_duration || cause == Cause::usual_cpu ||
         cause == Cause::usual_memory;
}

std::optional<Moment> due_after(const Schedule& schedule, Moment time) {
  if (const auto period = schedule.period()) return time + *period;
  return schedule.next_after(std::chrono::floor<std::chrono::seconds>(time));
}

void reschedule(WatchState& state, const Expectation& expected, Moment now) {
  state.awaited = expected.schedule ? due_after(*expected.schedule, now) : std::nullopt;
  if (!state.awaited && close_condition(state, Condition::missed))
    state.recovery_is_due = !state.mended.empty();
}

bool note_start(WatchState& state, const Expectation& expected, OpenRun run) {
  if (std::ranges::count(state.running, run.id, &OpenRun::id) > 0) return false;
  if (run.seen) count_start(state, expected, run.started_at);
  const auto place =
      std::ranges::upper_bound(state.running, run.started_at, {}, &OpenRun::started_at);
  state.running.insert(place, std::move(run));
  return true;
}

void note_end(WatchState& state, const Expectation& expected, const EndedRun& run, Moment now) {
  const auto was_open = remove_run(state, run.id);
  if (run.outcome == Outcome::skipped) return;
  if (!was_open || !was_open->seen) count_start(state, expected, run.started_at);
  if (run.outcome != Outcome::cancelled && !is_outdated(state, run, now)) {
    state.latest_judged = run.started_at;
    if (run.outcome == Outcome::success && !run.lacks_expected)
      judge_success(state, expected.rules, run, now);
    else
      judge_failure(state, expected.rules, run, now);
  }
  if (!find_stuck(state, expected.rules, now)) close_condition(state, Condition::stuck);
  recover_if_well(state);
}

bool take_back(WatchState& state, const Expectation& expected, const std::string& run_id,
               Moment now) {
  if (!remove_run(state, run_id)) return false;
  if (!find_stuck(state, expected.rules, now) && close_condition(state, Condition::stuck))
    recover_if_well(state);
  return true;
}

bool check_time(WatchState& state, const Expectation& expected, Moment now) {
  const bool clock_went_back = state.latest_start > now + kEarliestStart;
  if (clock_went_back) {
    state.latest_start = now;
    reschedule(state, expected, now);
  }
  const std::size_t before = state.open.size();
  if (find_open(state, Condition::missed) == nullptr)
    if (auto missed = find_missed(state, expected, now))
      open_condition(state, *std::move(missed), now);
  if (find_open(state, Condition::stuck) == nullptr)
    if (auto stuck = find_stuck(state, expected.rules, now))
      open_condition(state, *std::move(stuck), now);
  return clock_went_back || state.open.size() != before;
}

std::vector<Condition> accept_regression(WatchState& state) {
  std::vector<Condition> accepted;
  for (const Symptom& symptom : state.open)
    if (symptom.is_from_baseline()) accepted.push_back(symptom.condition());
  if (accepted.empty()) return accepted;
  // Enough copies that the very next run is judged.
  if (const auto level = std::exchange(state.regression, std::nullopt))
    state.successes.assign(kSmallestBaseline, *level);
  for (const Condition condition : accepted) close_condition(state, condition);
  recover_if_well(state);
  return accepted;
}

void close_all(WatchState& state) {
  while (!state.open.empty()) close_condition(state, state.open.front().condition());
  state.failures_in_a_row = 0;
  recover_if_well(state);
}

Alerts take_alerts(WatchState& state, Moment now) {
  Alerts alerts;
  if (state.is_silenced(now)) return alerts;
  if (std::exchange(state.recovery_is_due, false))
    alerts.recovered_from = std::exchange(state.mended, {});
  for (Symptom& symptom : state.open)
    if (!std::exchange(symptom.alerted, true)) alerts.opened.push_back(symptom);
  return alerts;
}

}  // namespace tidemark
