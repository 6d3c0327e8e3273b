#include "dag/engine/bookkeeper.h"

#include "base/json.h"

namespace tidemark {

void Bookkeeper::check_journal(const Status& status) {
  if (!status)
    run_.note("--resume may repeat tasks, as the journal failed: " + status.error().message);
}

void Bookkeeper::begin(TaskRecords records) {
  for (auto& [task, record] : records) {
    TaskRun& done = run_.tasks[task];
    done.resumed = true;
    done.last = AttemptBrief::of(from_json<RunRecord>(record.text).value());
    if (keeps_records_) done.record = std::move(record);
  }
}

void Bookkeeper::launched(TaskIndex task, std::string_view handle) {
  if (journal_ != nullptr) journal_->launched(task, handle);
  flush_journal();
}

void Bookkeeper::flush_journal() {
  if (journal_ != nullptr) check_journal(journal_->flush());
}

// The task's line is written with the next launch's, or else before the runner waits.
void Bookkeeper::ended(TaskIndex task, const RunRecord& record) {
  Encoded<RunRecord> encoded{{to_json(record)}};
  if (journal_ != nullptr) journal_->ended(task, *record.outcome, encoded);
  if (keeps_records_) run_.tasks[task].record = std::move(encoded);
  history_.note(run_.config(task), TaskObservation::of(record));
  unsaved_ = true;
}

void Bookkeeper::save_history() {
  unsaved_ = false;
  if (const auto saved = history_.save(); !saved)
    run_.note("nothing is learned from this run: " + saved.error().message);
}

// The history is saved as the run goes, so that a run which brings the host down is learned from.
void Bookkeeper::update() {
  flush_journal();
  if (unsaved_) saving_.if_due([this] { save_history(); });
}

Instant Bookkeeper::next_update() const { return unsaved_ ? saving_.due() : Instant::max(); }

void Bookkeeper::finished() {
  save_history();
  if (journal_ != nullptr) check_journal(journal_->close());
}

}  // namespace tidemark
