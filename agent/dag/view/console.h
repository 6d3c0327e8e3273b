// What a person sees while a DAG runs: the tasks' output, and progress on stderr.
#pragma once

#include <set>

#include "dag/engine/dag_run.h"
#include "exec/output/background_writer.h"
#include "ui/text/table.h"

namespace tidemark {

struct ConsoleOptions {
  TextStyle style;
  bool live = false;   // One line that is redrawn, in place of a line for each task.
  bool quiet = false;  // Only output and failures.
  int out = 1;         // Where the tasks' stdout goes.
};

class Console final : public RunListener {
 public:
  Console(DagRun& run, const ConsoleOptions& options) : run_(run), options_(options) {}

  void wrote(TaskIndex task, std::string_view out, std::string_view err) override;
  void ended(TaskIndex task, const RunRecord& record) override;
  void noted(std::string_view text) override;
  void update() override;
  [[nodiscard]] Instant next_update() const override;
  void finished() override { say(""); }

  // Waits for the reader. Fails if some of the tasks' stdout could not be passed on.
  Status flush();

 private:
  static constexpr Seconds kBetweenLooks{0.2};

  struct Success {
    TaskIndex task;
    std::size_t number;
  };

  // Writes to stderr, in place of the live line, and after the successes that are still untold.
  void say(std::string_view text);
  [[nodiscard]] std::string success_line(const Success& success) const;
  void check_reader();
  void renew_estimate();
  void show_progress();
  [[nodiscard]] std::string tally() const { return tally(run_.count_ended()); }
  [[nodiscard]] std::string tally(std::size_t ended) const;
  [[nodiscard]] std::string estimate() const;
  // Some tasks that could run but for the pool, each with its reason.
  [[nodiscard]] std::vector<std::pair<TaskIndex, std::string>> held_up() const;
  [[nodiscard]] std::string live_line() const;

  DagRun& run_;
  ConsoleOptions options_;
  Pacer pacer_{kBetweenLooks};
  Pacer estimating_{Seconds()};
  std::optional<Seconds> expected_end_;
  std::vector<Success> untold_;
  std::set<TaskIndex> explained_;
  std::optional<TaskIndex> last_writer_;
  BackgroundWriter writer_;
  std::set<int> used_by_tasks_;  // Which of our stdout and stderr tasks have written to.
  Pacer checking_reader_{kBetweenLooks};
  bool line_drawn_ = false;
};

}  // namespace tidemark
