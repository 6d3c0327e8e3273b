// A file for each run of a job, from before its shim starts until the ledger has the run.
//
// It has up to three lines of JSON: the daemon's header, the shim's pid, and the shim's result.
// The shim holds a lock on it, by which the next daemon knows what is still running.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "report/json.h"

namespace tidemark {

struct SpooledRun {
  Json header;
  std::optional<Json> result;
  Fd shim;  // A pidfd, if it is alive and has no result yet.
};

class Spool {
 public:
  explicit Spool(std::string folder) : folder_(std::move(folder)) {}

  // Locked, for the shim to inherit.
  [[nodiscard]] Result<Fd> create(const std::string& run_id) const;
  // Makes it a run that has begun.
  static Status begin(const Fd& file, const Json& header);
  // Nothing if the run never began.
  [[nodiscard]] std::optional<SpooledRun> read(const std::string& run_id) const;
  void remove(const std::string& run_id) const;
  [[nodiscard]] std::vector<std::string> run_ids() const;

 private:
  std::string folder_;
};

}  // namespace tidemark
