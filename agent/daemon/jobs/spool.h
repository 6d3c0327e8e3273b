// A file for each run of a job, from when it starts to wait, or else from before its shim starts,
// until the ledger has the run.
//
// Each step adds a line of JSON: the daemon notes the wait and the beginning, and the shim its
// command and the result. A line with "bytes" is followed by so many, which are the output. The
// shim holds a lock on it, by which the next daemon knows what is still running.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "model/json.h"
#include "model/kept_output.h"

namespace tidemark {

struct SpooledRun {
  Json header;                        // Null if that is what was garbled.
  std::optional<double> waits_until;  // Unix time, if it has not begun.
  std::optional<Json> record;
  KeptOutput output;
  Fd shim;                  // A pidfd, if it is alive and has no result yet.
  std::string command;      // For kill_stray.
  bool is_garbled = false;  // Some of the file could not be read.
};

class Spool {
 public:
  explicit Spool(std::string folder) : folder_(std::move(folder)) {}

  void note_wait(const std::string& run_id, const Json& header, double until) const;
  // So that a run which waited, and ends with no shim, is not taken up again.
  void note_result(const std::string& run_id, const Json& header, const Json& result) const;
  // Locked, for the shim to inherit.
  [[nodiscard]] Result<Fd> open_for_shim(const std::string& run_id) const;
  // Makes it a run that has begun: from here on that shim goes, even if we die before telling it.
  static Status begin(const Fd& file, const Json& header, pid_t shim);
  // Nothing if the run neither waits nor has begun.
  [[nodiscard]] std::optional<SpooledRun> read(const std::string& run_id) const;
  void remove(const std::string& run_id) const;
  void set_aside(const std::string& run_id) const;
  [[nodiscard]] std::vector<std::string> run_ids() const;

 private:
  [[nodiscard]] std::string path(const std::string& run_id) const { return folder_ + '/' + run_id; }

  std::string folder_;
};

}  // namespace tidemark
