// Measures what is running already. It never sends a signal.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/redactor.h"
#include "measure/meter.h"

namespace tidemark {

// A process with its descendants, or a cgroup with those below it.
class AttachTarget {
 public:
  static Result<AttachTarget> process(pid_t pid);
  // A folder, or a path as /proc/PID/cgroup and systemctl show it.
  static Result<AttachTarget> cgroup(const std::string& path);

  // Measures until the target ends, a signal asks us to, or `longest` has passed.
  Result<RunRecord> measure(Meter& meter, std::optional<Seconds> longest, Redactor redactor) const;

 private:
  [[nodiscard]] std::vector<pid_t> processes() const;
  [[nodiscard]] bool root_ended() const;

  pid_t root_ = 0;
  Count root_start_ticks_ = 0;
  std::string cgroup_;
};

}  // namespace tidemark
