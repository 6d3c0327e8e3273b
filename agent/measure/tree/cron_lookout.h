// Sees the host's cron start its jobs, and has them measured.
#pragma once

#include "measure/tree/source.h"

namespace tidemark {

// A program that cron has exec'd: a job's shell, or else a mailer or a helper of PAM.
struct CronStart {
  std::uint32_t id = 0;
  pid_t pid = 0;
  uid_t uid = 0;
  Instant at;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;  // The end of a large one is left out.
  std::unique_ptr<Tree> tree;            // Null if none was waiting for that user.
};

struct CronEnd {
  Instant at;
  int wait_status = 0;
};

// Starts and ends are seen at all times, by hooks that cost next to nothing. The costly ones are
// attached while trees wait, or measure.
class CronLookout {
 public:
  virtual ~CronLookout() = default;

  // Keeps that many trees ready for each user, and none for others. A job takes one at its exec.
  virtual Status offer(const std::map<uid_t, std::size_t>& trees) = 0;
  // Readable when there are starts to take.
  [[nodiscard]] virtual int wake_fd() const = 0;
  virtual std::vector<CronStart> take_starts() = 0;
  // Call this once for each start. Gives the job's end, if the job has ended.
  virtual std::optional<CronEnd> forget(std::uint32_t id) = 0;
};

}  // namespace tidemark
