// The state of one run of a DAG. The Runner changes it. Listeners set only `notes` and `reader`.
#pragma once

#include "dag/engine/grants.h"
#include "dag/state/workload.h"

namespace tidemark {

// What is shown of an attempt. A whole record for each of 100,000 tasks would be too much to keep.
struct AttemptBrief {
  Seconds duration{};
  std::optional<Seconds> cpu;
  std::optional<Bytes> memory;
  bool exact = false;
  std::string trouble;  // "exit 2". Empty after a success.

  // Such as "12.1 MiB", or "~12.1 MiB" if the figure is not exact.
  [[nodiscard]] std::optional<std::string> memory_text() const;

  static AttemptBrief of(const RunRecord& record);
};

struct TaskRun {
  int attempts = 0;
  int failures = 0;  // Not counting attempts that were ended to free memory.
  bool resumed = false;
  MemoryFrom memory_from = MemoryFrom::nowhere;
  Seconds started{};  // Of its latest attempt, since the run's start.
  std::optional<AttemptBrief> last;
  std::optional<Encoded<RunRecord>> record;  // Of that attempt, if the run has a document.
};

// What the tasks were granted together, after each change.
class GrantTimeline {
 public:
  explicit GrantTimeline(Amounts pool);
  void add(Seconds at, const Amounts& grant, int sign);

  [[nodiscard]] const Amounts& peak() const { return peak_; }
  [[nodiscard]] const std::vector<Seconds>& times() const { return times_; }
  // The amounts at one of times(), in the order of the pool's names.
  [[nodiscard]] std::span<const Amount> row(std::size_t index) const {
    return std::span(cells_).subspan(index * held_.size(), held_.size());
  }

 private:
  Amounts held_;
  Amounts peak_;
  std::vector<Seconds> times_;
  std::vector<Amount> cells_;
};

// What has become of whoever reads the tasks' output.
enum class Reader : std::uint8_t {
  keeping_up,
  behind,   // No more output is taken in for now, and no task is started.
  gone,     // The reader has closed its end.
  cut_off,  // A task has written since the reader went, which would end a pipeline.
};

// A redactor that knows the secrets of the DAG and of our own environment.
Redactor redactor_of(const DagConfig& dag);

struct DagRun {
  DagRun(const Workload& work, DagDispatcher core, GrantSource& source);

  const Workload& workload;
  DagDispatcher dispatcher;
  GrantSource& grants;
  std::vector<TaskRun> tasks;
  Redactor redactor;
  bool on_cluster = false;  // The pool's capacities then mean nothing.
  // The tasks that the dispatcher takes for running, but that wait in a cluster's queue, and why.
  std::map<TaskIndex, std::string> queued;
  GrantTimeline timeline;
  std::optional<Bytes> peak_memory;
  std::vector<std::string> notes;

  Moment started_at = wall_clock();
  Instant started = now();
  std::optional<Seconds> duration;  // Set once the run is over.
  std::optional<int> cancelled_by;  // A signal.
  bool timed_out = false;
  Reader reader = Reader::keeping_up;
  // Tasks are ending by the hundreds a second. Telling of each at once would then slow the run.
  bool is_brisk = false;

  [[nodiscard]] const TaskConfig& config(TaskIndex task) const {
    return workload.config.tasks[task];
  }
  [[nodiscard]] Seconds elapsed() const { return duration ? *duration : now() - started; }
  // These two give the words of the run document.
  [[nodiscard]] std::string_view state() const;
  [[nodiscard]] std::string_view state(TaskIndex task) const;
  [[nodiscard]] std::size_t count_waiting() const;
  [[nodiscard]] std::size_t count_running() const;
  [[nodiscard]] std::size_t count_ended() const;
  // Why a task waits, or never ran, as words that follow its id. Otherwise empty.
  [[nodiscard]] std::string why(TaskIndex task) const;

  // Each of these looks at every task.
  [[nodiscard]] std::optional<Seconds> time_left() const;
  [[nodiscard]] std::vector<TaskIndex> critical_path() const;

  // Adds a note for the report, unless it is there already.
  void note(std::string text);
};

// Follows a run. No call may block for long.
class RunListener {
 public:
  virtual ~RunListener() = default;
  virtual void started(TaskIndex /*task*/, const Amounts& /*grant*/) {}
  virtual void launched(TaskIndex /*task*/, std::string_view /*handle*/) {}
  virtual void wrote(TaskIndex /*task*/, std::string_view /*out*/, std::string_view /*err*/) {}
  // The task's state is already what follows from this attempt.
  virtual void ended(TaskIndex /*task*/, const RunRecord& /*record*/) {}
  virtual void noted(std::string_view /*text*/) {}
  // Called after every wait. A wait ends by next_update().
  virtual void update() {}
  [[nodiscard]] virtual Instant next_update() const { return Instant::max(); }
  virtual void finished() {}
};

// Paces work that grows with the DAG, so that it is done no more often than `shortest`, and takes
// no more than a fiftieth of the time.
class Pacer {
 public:
  explicit Pacer(Seconds shortest, Seconds first = {}) : shortest_(shortest), due_(now() + first) {}

  [[nodiscard]] Instant due() const { return due_; }

  template <typename Work>
  void if_due(const Work& work) {
    const Instant began = now();
    if (began < due_) return;
    work();
    due_ = began + std::max(shortest_, 50 * (now() - began));
  }

 private:
  Seconds shortest_;
  Instant due_;
};

}  // namespace tidemark
