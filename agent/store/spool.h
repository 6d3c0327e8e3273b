// A folder with a file for each run that the ledger does not have yet. The daemon keeps one for its
// jobs, and each user has one for the named runs that no daemon took.
//
// Each step adds a message (protocol/framing.h) to the file: that the run waits, that it has begun,
// its command, and its result with the output as the body. Whoever runs it holds a lock on the
// file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "protocol/requests.h"

namespace tidemark {

struct SpoolLine {
  Omittable<RunHeader> waiting;
  Omittable<Moment> until;         // When the run that waits is to start.
  Omittable<RunHeader> header;     // The run has begun.
  Omittable<std::string> socket;   // Where a named run looked for a daemon.
  Omittable<pid_t> pid;            // Of the shim.
  Omittable<std::string> command;  // For kill_stray().
  Omittable<RunResult> result;
  Omittable<Bytes> bytes;  // The size of the body, which the framing adds.
  ExtraFields unknown;     // A line with an unknown field counts as garbled.
};
JSON_FIELDS(SpoolLine, waiting, until, header, socket, pid, command, result, bytes, unknown)

// What the lines of one file add up to.
struct SpooledRun {
  std::optional<RunHeader> header;    // Empty if the header's line was garbled.
  std::optional<Moment> waits_until;  // Set if the run has not begun.
  std::optional<Run> record;
  KeptOutput output;
  std::string socket;
  std::string command;
  bool is_locked = false;
  Fd shim;                  // A pidfd, if the shim is alive and has no result yet.
  bool is_garbled = false;  // Some of the file could not be read.
};

class Spool {
 public:
  explicit Spool(const std::string& state_folder)
      : state_folder_(state_folder), folder_(state_folder + "/running") {}

  [[nodiscard]] const std::string& folder() const { return folder_; }

  // Makes the file if need be, and locks it for as long as the descriptor or a copy is open.
  [[nodiscard]] Result<Fd> open(const std::string& run_id) const;
  static Status add(const Fd& file, const SpoolLine& line, std::string_view body = {});
  // Whether `shim` is the last shim that wrote its pid into the file.
  static bool names_shim(const Fd& file, pid_t shim);

  // Gives nothing if the run neither waits nor has begun.
  [[nodiscard]] std::optional<SpooledRun> read(const std::string& run_id) const;
  [[nodiscard]] bool has(const std::string& run_id) const;
  // Oldest first.
  [[nodiscard]] std::vector<std::string> run_ids() const;
  void remove(const std::string& run_id) const;
  void set_aside(const std::string& run_id) const;

 private:
  [[nodiscard]] std::string path(const std::string& run_id) const { return folder_ + '/' + run_id; }

  std::string state_folder_;
  std::string folder_;
};

}  // namespace tidemark
