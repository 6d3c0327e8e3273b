// Jobs, and their runs as the daemon files them.
#pragma once

#include <unistd.h>

#include <memory>

#include "base/result.h"
#include "model/record.h"

namespace tidemark {

// Who runs a job: the daemon, `agent run --name`, an app's scheduler, the host's cron, or a DAG.
enum class Origin : std::uint8_t { config, cli, bridge, cron, dag };
JSON_ENUM(Origin, config, cli, bridge, cron, dag)

// Whether the daemon starts such runs itself, each under a shim.
inline bool is_started_by_us(Origin origin) {
  return origin == Origin::config || origin == Origin::dag;
}

// Names a job. One user's "nightly" is never another's, nor the configuration's.
struct JobKey {
  uid_t owner = 0;
  Origin origin = Origin::config;
  std::string name;

  auto operator<=>(const JobKey&) const = default;
};

// Which run of a job it is, and why it started.
struct RunFields {
  std::string run_id;
  std::string trigger;
  int attempt = 1;
  std::optional<WallTime> scheduled_at;
};
JSON_FIELDS(RunFields, run_id, trigger, attempt, scheduled_at)

// What is known of a run before it starts.
struct RunHeader : RunFields {
  std::string job;
  Origin origin = Origin::config;
  Moment started_at;
  uid_t owner = geteuid();  // It is never sent or spooled: the socket or the folder tells it.

  // Makes a header with a new run id.
  static RunHeader of(const JobKey& key, std::string trigger, Moment started_at);
  [[nodiscard]] JobKey key() const { return {owner, origin, job}; }
  [[nodiscard]] Status after_read() const;
};
JSON_EXTENDS(RunHeader, (RunFields), job, origin, started_at)

// A finished run of a job. One that has been read has an outcome and a start.
struct Run : RunFields, RunRecord {
  // For a run that has no end of its own, such as one that was skipped.
  static Run unended(const RunHeader& header, Outcome outcome, std::string why);
  [[nodiscard]] Status after_read() const;
};
JSON_EXTENDS(Run, (RunFields, RunRecord))

// What is kept of a run's stdout and stderr. It may be 32 MiB of any bytes, which as JSON would be
// six times that, so it travels and is stored as it is. Copies share the bytes.
class KeptOutput {
 public:
  KeptOutput() = default;  // No output was captured.
  KeptOutput(std::string_view out, std::string_view err, Bytes dropped);
  // Reads what packed() gave, or format 1's JSON. Anything else gives no output.
  static KeptOutput unpack(std::string packed);

  explicit operator bool() const { return packed_ != nullptr; }
  [[nodiscard]] std::string_view out() const { return out_; }
  [[nodiscard]] std::string_view err() const { return err_; }
  [[nodiscard]] Bytes dropped() const { return dropped_; }
  // "SIZE_OF_STDOUT DROPPED_BYTES", a line end, and the two streams. Empty for no output.
  [[nodiscard]] std::string_view packed() const { return packed_ ? *packed_ : std::string_view(); }

 private:
  std::shared_ptr<const std::string> packed_;
  std::string_view out_;
  std::string_view err_;
  Bytes dropped_ = 0;
};

// A run's output as the API shows it, and as format 1 stored it.
struct OutputText {
  std::string stdout_;
  std::string stderr_;
  Bytes dropped_bytes = 0;
};
JSON_FIELDS(OutputText, stdout_, stderr_, dropped_bytes)

}  // namespace tidemark
