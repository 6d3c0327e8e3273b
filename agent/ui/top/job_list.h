#pragma once

#include <optional>

#include "ui/top/key.h"
#include "ui/top/widgets.h"

namespace tidemark::top {

// What the screen needs of one of the daemon's jobs.
struct JobRow {
  struct Condition {
    std::string name;
    std::string detail;
  };

  explicit JobRow(const Json& job);

  [[nodiscard]] bool is(const JobRow& other) const {
    return name == other.name && owner == other.owner && origin == other.origin;
  }
  [[nodiscard]] Json question(const char* verb) const;

  [[nodiscard]] Line state() const;
  [[nodiscard]] Line cpu_chip() const;
  [[nodiscard]] Line memory_chip() const;
  [[nodiscard]] Line condition_chips() const;

  std::string name;
  uid_t owner;
  std::string origin;
  std::string schedule;
  bool enabled;
  bool paused;
  bool silenced;
  int running;
  std::optional<double> cpu_percent;
  std::optional<Bytes> memory;
  std::vector<Condition> conditions;
  std::string last_outcome;
  std::optional<double> last_run;
  std::optional<double> next_run;
};

// Where a key moves a position that runs from 0 to `last`, with `page` rows on the screen.
int moved(int position, Key key, int page, int last);

// All the jobs, filtered and in order, with one selected. Only what shows is drawn.
class JobList {
 public:
  // The selection stays on its job.
  void replace(const Json& jobs);
  // Without a daemon, what runs use is unknown.
  void forget_use();

  void set_filter(std::string filter);
  [[nodiscard]] const std::string& filter() const { return filter_; }
  void next_order();
  [[nodiscard]] std::string_view order() const;
  void press(Key key);

  [[nodiscard]] const JobRow* selected() const;
  [[nodiscard]] const JobRow* find(const JobRow& job) const;
  [[nodiscard]] Line counts() const;
  Lines draw(int width, int height, double now);

 private:
  void arrange(const std::optional<JobRow>& selection);
  [[nodiscard]] std::optional<JobRow> selection() const;
  [[nodiscard]] Line name_of(const JobRow& job) const;
  [[nodiscard]] Table table(int width) const;

  std::vector<JobRow> jobs_;
  std::vector<const JobRow*> shown_;
  std::string filter_;
  std::size_t order_ = 0;
  int cursor_ = 0;
  bool cursor_moved_ = false;  // Until then it stays at the top, whichever job is there.
  int top_ = 0;
  int page_ = 1;
  int name_width_ = 0;
  int conditions_width_ = 0;
  bool has_many_owners_ = false;
};

}  // namespace tidemark::top
