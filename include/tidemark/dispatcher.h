// The dispatch core: which task of a DAG goes next. It runs nothing, takes no lock and reads no
// clock, so the same code serves callables, processes and simulation.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/allocator.h"
#include "tidemark/dag.h"

namespace tidemark {

enum class TaskState : std::uint8_t {
  blocked,   // A parent has yet to succeed.
  delayed,   // It will be tried again later.
  ready,     // It waits for resources, or for its turn.
  admitted,  // It has its share of this pool, and may be waiting for somebody else's.
  running,
  succeeded,
  failed,
  skipped,  // It will not run, because of a failure.
  cancelled,
};

// When each task of a DAG would run.
struct Plan {
  std::vector<TaskIndex> order;  // By start, with parents before children.
  std::vector<Seconds> starts;   // By task.
  Seconds makespan{};
};

struct DispatchOptions {
  bool fail_fast = true;  // After a failure nothing new starts.
  // These succeeded in an earlier run. One with a parent that did not is run again.
  std::vector<TaskIndex> done;
  std::size_t most_at_once = std::numeric_limits<std::size_t>::max();  // Admitted or running.
  // Tasks start in this plan's order for as long as the run resembles it.
  std::optional<Plan> plan;
};

// Ready tasks go by bottom level, then by the larger share of the pool, then by index.
// Times count from any fixed moment, and never go back. A task costs O(log n) in all.
class DagDispatcher {
 public:
  // `dag` must outlive the dispatcher. Refuses a need that the pool can never meet.
  static Checked<DagDispatcher> create(const Dag& dag, Amounts capacities,
                                       DispatchOptions options = {});

  // The next task to run, now `running`. After any change, call it until it gives nothing.
  std::optional<TaskIndex> start_next(Seconds now);
  // The same in two steps, for when somebody else's pool must agree in between. That pool is
  // then asked only for the most urgent tasks, and for no more than these capacities at once.
  std::optional<TaskIndex> admit_next(Seconds now);
  void start(TaskIndex task, Seconds now);

  // Ends an admitted or running task as succeeded, failed or cancelled.
  void finish(TaskIndex task, TaskState outcome, Seconds now);
  // Takes back an admitted or running task, to try it again. If the run has stopped it is dropped.
  void requeue(TaskIndex task, Seconds not_before);
  // Stops the run: all that is not running is dropped. The caller ends and finishes the rest.
  void cancel();
  // The tasks that became skipped or cancelled, without a call of finish(), since the last call.
  // Some may have been admitted: withdraw their requests.
  std::vector<TaskIndex> take_dropped() { return std::exchange(dropped_, {}); }

  // What a task will ask for from now on, cut down to the pool's capacity.
  void set_need(TaskIndex task, const std::string& resource, Amount amount);
  // Changes what a running task holds. See Allocator::resize.
  void resize(TaskIndex task, std::string_view resource, Amount amount);
  // Keeps this much free. See Allocator::withhold.
  void withhold(std::string_view resource, Amount amount) { pool_.withhold(resource, amount); }
  // Admits nothing beside what already runs, for this reason, until it is given an empty one.
  void hold_back(std::string reason) { held_back_ = std::move(reason); }

  // When to ask for the next task even if nothing else has happened.
  [[nodiscard]] std::optional<Seconds> wake_at() const;
  [[nodiscard]] bool finished() const;
  [[nodiscard]] bool stopped() const { return stopped_as_.has_value(); }
  [[nodiscard]] bool follows_plan() const { return plan_.has_value(); }
  [[nodiscard]] TaskState state(TaskIndex task) const { return tasks_[task].state; }
  [[nodiscard]] std::size_t count(TaskState state) const {
    return counts_[static_cast<std::size_t>(state)];
  }
  [[nodiscard]] const Amounts& need(TaskIndex task) const;
  // Words that follow the task's id, as in "waits for 'fetch'". Empty unless it waits.
  [[nodiscard]] std::string why_waiting(TaskIndex task) const;
  // A task's index is its ticket here: pool().gpus(task), pool().amounts(task), pool().peak().
  [[nodiscard]] const Allocator& pool() const { return pool_; }

 private:
  struct Progress {
    TaskState state = TaskState::blocked;
    TaskIndex rank = 0;
    std::size_t unmet = 0;  // Parents that have yet to succeed.
    Seconds started{};
    std::optional<Seconds> alarm;  // The end of its delay, or when it is too late for the plan.
    std::optional<Amounts> need;   // Where it is not the DAG's.
  };

  DagDispatcher(const Dag& dag, Amounts capacities, DispatchOptions options);
  void rank_tasks();
  void set_state(TaskIndex task, TaskState state);
  void set_alarm(TaskIndex task, std::optional<Seconds> at);
  void ring_alarms(Seconds now);
  void make_ready(TaskIndex task);
  void join_line(TaskIndex task);
  void leave_pool(TaskIndex task);
  void drop(TaskIndex task, TaskState state);
  void skip_descendants(TaskIndex task);
  void stop(TaskState state);
  void advance_plan();
  void abandon_plan();
  [[nodiscard]] Seconds tolerance(TaskIndex task) const;
  [[nodiscard]] bool has_turn(TaskIndex task) const;
  [[nodiscard]] std::string why_blocked(TaskIndex task) const;

  const Dag* dag_;
  Allocator pool_;
  bool fail_fast_;
  std::size_t most_at_once_;
  std::optional<Plan> plan_;
  std::size_t turn_ = 0;  // The place in the plan's order of the task that starts next.
  std::vector<Progress> tasks_;
  std::array<std::size_t, static_cast<std::size_t>(TaskState::cancelled) + 1> counts_{};
  std::set<std::pair<Seconds, TaskIndex>> alarms_;
  std::vector<TaskIndex> dropped_;
  std::optional<TaskState> stopped_as_;
  std::string held_back_;
};

}  // namespace tidemark
