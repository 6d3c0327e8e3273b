#pragma once

#include <deque>
#include <map>
#include <optional>

#include "base/clock.h"
#include "model/json.h"

namespace tidemark {

// One live run's threads, for whoever looks: when to read them, and what the readings say.
// It reads no clock. docs/workers.md has the rules and the shape of the answer.
class WorkerView {
 public:
  static constexpr Seconds kInterval{5};
  static constexpr Seconds kRetention{30 * 60};

  // Someone asks. Says whether the run should be read.
  bool look(Instant time, bool resume);
  void asked(Instant time) { asked_at_ = time; }
  [[nodiscard]] bool awaits_reading() const { return asked_at_.has_value(); }
  // Only while one is awaited. `date` is `time` as Unix time.
  void take(Resources reading, Instant time, double date);

  // As of the last look.
  [[nodiscard]] Json describe() const;
  // The same fields, with nothing known.
  static Json blank(const char* state);

 private:
  struct Kept {
    ThreadReading reading;
    Instant taken_at;
    bool follows_a_break = false;
  };

  [[nodiscard]] bool paused() const;
  void forget_before(Instant time);
  [[nodiscard]] Json chart_point(double date) const;
  Json list_processes(const std::vector<ProcessRecord>& processes, Seconds at);
  void judge_readings();

  Instant looked_at_ = Instant::min();
  Instant looking_since_;
  std::optional<Instant> asked_at_;
  Instant due_at_ = Instant::min();
  Seconds interval_ = kInterval;

  std::string source_;
  std::optional<ThreadReading> first_;
  std::deque<Kept> recent_;  // The verdict's window, and the newest even if it is older.
  std::deque<std::pair<Instant, Json>> chart_;
  std::map<std::pair<int, Seconds>, Seconds> process_cpu_;  // By pid and start, as last read.
  Json shown_ = blank("waiting");
};

}  // namespace tidemark
