// Writes a run's journal and history as it goes, and keeps its tasks' records for the document.
#pragma once

#include "dag/engine/dag_run.h"
#include "dag/state/journal.h"

namespace tidemark {

// A file that cannot be written costs the run a note, and nothing else.
class Bookkeeper final : public RunListener {
 public:
  // `journal` may be null.
  Bookkeeper(DagRun& run, Journal* journal, TaskHistory& history, bool keeps_records)
      : run_(run), journal_(journal), history_(history), keeps_records_(keeps_records) {}

  // Takes the records of the tasks that an earlier run has done.
  void begin(TaskRecords records);

  void launched(TaskIndex task, std::string_view handle) override;
  void ended(TaskIndex task, const RunRecord& record) override;
  void update() override;
  [[nodiscard]] Instant next_update() const override;
  void finished() override;

 private:
  void flush_journal();
  void check_journal(const Status& status);
  void save_history();

  DagRun& run_;
  Journal* journal_;
  TaskHistory& history_;
  bool keeps_records_;
  Pacer saving_{Seconds(10), Seconds(5)};
  bool unsaved_ = false;
};

}  // namespace tidemark
