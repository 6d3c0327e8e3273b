// Keeps the journal, the history and each task's JSON record up with a run.
#pragma once

#include <variant>

#include "dag/dag_run.h"
#include "dag/journal.h"

namespace tidemark {

// A file that cannot be written costs the run a note, and nothing else.
class Bookkeeper final : public RunListener {
 public:
  // `journal` may be null.
  Bookkeeper(DagRun& run, Journal* journal, TaskHistory& history, bool keeps_records)
      : run_(run), journal_(journal), history_(history), keeps_records_(keeps_records) {}

  // With the records of the tasks that an earlier run has done.
  void begin(std::map<TaskIndex, std::string> records);

  void launched(TaskIndex task, std::string_view handle) override;
  void ended(TaskIndex task, const RunRecord& record) override;
  void update() override;
  [[nodiscard]] Instant next_update() const override;
  void finished() override;
  // While the run is brisk, the books can be a few milliseconds behind it.
  void catch_up();

 private:
  using Event = std::variant<std::string, RunRecord>;  // A launch's handle, or an end's record.

  void take(TaskIndex task, Event event);
  void enter(TaskIndex task, const RunRecord& record);
  void check_journal(const Status& status);
  void save_history();

  DagRun& run_;
  Journal* journal_;
  TaskHistory& history_;
  bool keeps_records_;
  std::vector<std::pair<TaskIndex, Event>> backlog_;
  Instant backlog_due_ = Instant::max();
  Pacer saving_{Seconds(10), Seconds(5)};
  bool unsaved_ = false;
};

}  // namespace tidemark
