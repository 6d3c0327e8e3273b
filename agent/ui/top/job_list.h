#pragma once

#include "ui/top/feed.h"
#include "ui/top/widgets.h"

namespace tidemark::top {

// One of the daemon's jobs, with how its parts are drawn.
struct JobRow : Job {
  explicit JobRow(Job job) : Job(std::move(job)), due(parse_iso_8601(next_run.value_or(""))) {}

  [[nodiscard]] bool is(const JobRow& other) const {
    return name == other.name && owner == other.owner && origin == other.origin;
  }
  [[nodiscard]] Question question(Verb verb) const { return {verb, name, owner}; }

  [[nodiscard]] Line state() const;
  [[nodiscard]] Line cpu_chip() const;
  [[nodiscard]] Line memory_chip() const;
  [[nodiscard]] Line condition_chips() const;

  std::optional<Moment> due;  // next_run, as a time.
};

// Where a key moves a position that runs from 0 to `last`, with `page` rows on the screen.
int position_after_key(int position, Key key, int page, int last);

// All the jobs, filtered and in order, with one selected. Only the visible rows are drawn.
class JobList {
 public:
  // The selection stays on its job.
  void replace(std::vector<Job> jobs);
  // Drops the running jobs' CPU and memory, which are unknown without a daemon.
  void forget_use();

  void set_filter(std::string filter);
  [[nodiscard]] const std::string& filter() const { return filter_; }
  void next_order();
  [[nodiscard]] std::string_view order() const;
  void press(Key key);

  [[nodiscard]] const JobRow* selected() const;
  [[nodiscard]] const JobRow* find(const JobRow& job) const;
  [[nodiscard]] Line counts() const;
  Lines draw(int width, int height, Moment now);

 private:
  void arrange(const std::optional<JobRow>& selection);
  [[nodiscard]] std::optional<JobRow> selection() const;
  [[nodiscard]] Line name_cell(const JobRow& job) const;
  [[nodiscard]] Table table(int width) const;

  std::vector<JobRow> jobs_;
  std::vector<const JobRow*> shown_;
  std::string filter_;
  std::size_t order_ = 0;
  int cursor_ = 0;
  bool cursor_moved_ = false;  // Until a key moves the cursor, it stays on the top row.
  int top_ = 0;
  int page_ = 1;
  int name_width_ = 0;
  int conditions_width_ = 0;
  bool has_many_owners_ = false;
};

}  // namespace tidemark::top
