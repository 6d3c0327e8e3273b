// The loop that joins the dispatcher, which decides, to the grants and to an executor.
#pragma once

#include <deque>

#include "dag/engine/dag_run.h"
#include "dag/engine/executor.h"
#include "dag/engine/memory_watch.h"
#include "exec/signals.h"

namespace tidemark {

class Runner final : private TaskEvents {
 public:
  // The run, the executor and the listeners must outlive the runner.
  Runner(DagRun& run, TaskExecutor& executor, std::vector<RunListener*> listeners);

  // Returns when every task has ended or will never run.
  void run(SignalInbox& signals);

  // One step of run(), which never waits.
  void advance();

 private:
  struct Attempt {
    PoolGrant grant;
    bool limited_to_grant = false;
    bool evicted = false;
  };

  [[nodiscard]] bool may_sprint() const;
  void sprint(SignalInbox& signals);
  void wait(const SignalInbox& signals);
  void take_signal(int signal);
  // A second call gives the tasks no more time to clean up.
  void cancel();
  [[nodiscard]] Instant deadline() const;

  void heed_reader();
  void pass_on_lines();
  void look_at_memory();
  void reserve_for_growth();
  void watch(TaskIndex task);
  void dispatch();
  bool revise_guess(TaskIndex task);
  void admit();
  void start(GrantSource::Answer answer);
  [[nodiscard]] Launch launch_for(TaskIndex task, Attempt& attempt) const;

  void launched(TaskIndex task, std::string_view handle, pid_t root) override;
  void wrote(TaskIndex task, std::string_view out, std::string_view err) override;
  void ended(TaskIndex task, RunRecord record) override;
  void queued(TaskIndex task, std::string_view why) override;
  void noted(std::string text) override;

  void note_pace(const RunRecord& record);
  void settle(TaskIndex task, const Attempt& attempt, const RunRecord& record);
  void raise_memory(TaskIndex task, const Attempt& attempt, const RunRecord& record);

  DagRun& run_;
  DagDispatcher& dispatcher_;
  TaskExecutor& executor_;
  std::vector<RunListener*> listeners_;
  std::map<TaskIndex, Attempt> attempts_;
  // Tasks that have their answer. In a sprint, whichever thread is free starts the next.
  std::deque<GrantSource::Answer> answers_;
  Bytes memory_capacity_;  // 0 where memory is not watched.
  MemoryWatch memory_{memory_capacity_};
  Instant last_look_;
  Instant next_look_ = Instant::max();
  Pacer passing_on_{Seconds(0.25), Seconds(0.25)};
  Reader heeded_reader_ = Reader::keeping_up;
  Count ends_ = 0;
  Instant lap_began_ = now();
  bool cancelling_ = false;
};

}  // namespace tidemark
