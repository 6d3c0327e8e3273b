// How many more jobs of a build fit in a memory budget, given that jobs grow after they start.
#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"

namespace tidemark {

// One job of a build, with all its processes.
struct JobSample {
  pid_t pid = 0;
  Bytes memory = 0;
  Bytes peak = 0;  // As far as the kernel remembers it. At least `memory`.
  Seconds cpu{};
  // Its tool starts jobs with tokens that it has not handed back, so only a pause can hold it.
  bool may_be_paused = false;
};

// Each running job has room set aside for what it may yet become:
//
// - A job that has shown itself to be like the others may grow as large as the largest recent job.
// - A job that has only just started, or that is growing past all that were seen, is unknown, and
//   may grow to kUnknownJobSize, or to twice its size.
//
// The forecast reads no clock and no file.
class MemoryForecast {
 public:
  static constexpr Bytes kUnknownJobSize = Bytes{2} << 30;

  // Every job is taken to need `job_memory`, if that is given, unless it is seen to need more.
  MemoryForecast(Bytes budget, std::optional<Bytes> job_memory)
      : budget_(budget), declared_(job_memory) {}

  // `slots_taken` may be more than the jobs that can be seen yet.
  void observe(Instant time, std::span<const JobSample> jobs, std::size_t slots_taken);
  // How many jobs could start now. `memory` is the whole tree's.
  [[nodiscard]] std::size_t room_for_jobs(Bytes memory) const;
  // The jobs that must wait for now, so that older ones can end. observe() must come between calls.
  std::vector<pid_t> choose_jobs_to_pause(Bytes memory);
  [[nodiscard]] Bytes largest_job() const { return largest_ever_; }

 private:
  struct Job {
    JobSample sample;
    Instant seen_at;
    Instant grew_at;
    Bytes grew_to = 0;
    Instant busy_at;  // When it was last seen to have used a good part of a CPU.
    Seconds cpu_when_busy{};
    bool paused = false;
    Seconds time_paused{};
  };

  [[nodiscard]] bool is_young(const Job& job) const;
  [[nodiscard]] bool has_settled(const Job& job) const;
  [[nodiscard]] Bytes beside_jobs(Bytes memory) const;
  [[nodiscard]] std::optional<Bytes> usual_need() const;
  [[nodiscard]] Bytes need_of(const Job& job, std::optional<Bytes> usual) const;

  Bytes budget_;
  std::optional<Bytes> declared_;
  Instant time_;
  std::map<pid_t, Job> jobs_;
  std::deque<Bytes> recent_peaks_;
  Bytes largest_ever_ = 0;
  std::size_t unseen_ = 0;
  Instant unseen_since_;
};

}  // namespace tidemark
