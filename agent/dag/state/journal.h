// What a run has done so far, on disk, so that another can resume it.
#pragma once

#include "dag/state/workload.h"

namespace tidemark {

using TaskRecords = std::map<TaskIndex, Encoded<RunRecord>>;

// Each event is one line. A crash loses only the lines that have not been flushed whole.
class Journal {
 public:
  // What the run before left.
  struct Past {
    bool found = false;
    // The record of each task that succeeded, unless it or an ancestor has changed since or
    // must run again.
    TaskRecords records;
    std::vector<std::string> strays;  // The handles of what was launched and not seen to end.
  };

  // Fails with EWOULDBLOCK while another run has the journal. `workload` must outlive the result.
  static Result<Journal> open(StateFiles files, const Workload& workload);

  // Unless `resuming`, this finds only the strays. The records are redacted again, since the run
  // that wrote them may have known fewer secrets.
  [[nodiscard]] Result<Past> read_past(bool resuming, const Redactor& redactor) const;
  // Starts this run's journal in place of the last, with those records carried over.
  Status begin(const TaskRecords& records);
  // For a run that cannot keep a journal, so that --resume does not take an older run for the last.
  static Status discard(const StateFiles& files);

  void launched(TaskIndex task, std::string_view handle);
  // The record is kept only for a success.
  void ended(TaskIndex task, Outcome outcome, const Encoded<RunRecord>& record);
  Status flush();
  Status close();

 private:
  Journal(StateFiles files, const Workload& workload, Fd lock)
      : files_(std::move(files)), workload_(&workload), lock_(std::move(lock)) {}

  [[nodiscard]] bool was_closed() const;
  [[nodiscard]] std::string success_line(TaskIndex task, const Encoded<RunRecord>& record) const;
  [[nodiscard]] TaskRecords resumable(const std::map<TaskIndex, std::string_view>& successes,
                                      const Redactor& redactor) const;

  StateFiles files_;
  const Workload* workload_;
  Fd lock_;
  Fd file_;
  std::string unwritten_;
};

}  // namespace tidemark
