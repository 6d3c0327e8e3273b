#pragma once

#include <deque>
#include <map>
#include <optional>

#include "base/clock.h"
#include "model/job_views.h"
#include "model/usage.h"

namespace tidemark {

// One live run's threads, for whoever looks: when to read them, and what the readings say.
// It reads no clock. docs/workers.md has the rules and the shape of the answer.
class WorkerView {
 public:
  static constexpr Seconds kInterval{5};
  static constexpr Seconds kRetention{30 * 60};

  // Notes that someone asks for the view. Says whether the run should be read.
  bool look(Instant time, bool resume);
  void asked(Instant time) { asked_at_ = time; }
  [[nodiscard]] bool awaits_reading() const { return asked_at_.has_value(); }
  // Call this only while a reading is awaited. `date` is `time` by the wall clock.
  void take(TreeUsage reading, Instant time, Moment date);

  // Gives the view as of the last look, without the run's name, id and start.
  [[nodiscard]] WorkersView describe() const;

 private:
  struct Kept {
    ThreadReading reading;
    Instant taken_at;
    bool follows_a_break = false;
  };

  [[nodiscard]] bool paused() const;
  void forget_before(Instant time);
  [[nodiscard]] WorkerPoint chart_point(Moment date) const;
  std::vector<LiveProcess> list_processes(const TreeUsage& reading);
  void judge_readings();

  Instant looked_at_ = Instant::min();
  Instant looking_since_;
  std::optional<Instant> asked_at_;
  Instant due_at_ = Instant::min();
  Seconds interval_ = kInterval;

  std::string source_;
  std::optional<ThreadReading> first_;
  std::deque<Kept> recent_;  // The verdict's window, and the newest even if it is older.
  std::deque<std::pair<Instant, WorkerPoint>> chart_;
  std::map<std::pair<int, Seconds>, Seconds> process_cpu_;  // By pid and start, as last read.
  WorkersView shown_;
};

}  // namespace tidemark
