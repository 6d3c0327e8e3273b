#pragma once

#include <optional>
#include <vector>

#include "exec/output/output_capture.h"
#include "exec/wrapper.h"
#include "model/kept_output.h"
#include "protocol/daemon_link.h"

namespace tidemark {

// Unique, and in order of time.
std::string new_run_id();

// Whether a daemon has had the last word on a run that was handed over. One that is missing or
// busy, or whose disk is full, has not.
bool is_settled(const Status& handed);

// Keeps the daemon told of a job's run while it lasts, and hands over its record at the end.
// A daemon that was not there, or has been replaced, is told everything again.
class Progress final : public Companion {
 public:
  // `introduction` opens each connection. `meter` may be null. `output` is stdout and stderr, or
  // empty. `redactor` is for the command lines of live processes.
  Progress(std::string socket, Json introduction, Meter* meter, std::vector<OutputCapture> output,
           Redactor redactor = {});

  [[nodiscard]] Instant next_update() const override { return next_telling_; }
  [[nodiscard]] std::vector<int> wake_fds() const override;
  void update() override;

  // Connects now. Otherwise that waits until there is something to tell.
  Status connect();
  Result<std::string> ask(Json question, Seconds patience);

  // The record as the daemon takes it.
  [[nodiscard]] Json result(const RunRecord& record) const;
  // No more than `most` of each stream.
  [[nodiscard]] KeptOutput output(Bytes most = ~Bytes()) const;
  // Returns once the ledger has the run or, if it is `spooled`, once the daemon has.
  Status hand_over(const Json& result, const KeptOutput& output = {}, bool spooled = false);

  // Reads on until no survivor holds the output, so that none of them dies of SIGPIPE.
  void outlast_writers();

 private:
  void tell_readings();
  void tell_detail();

  std::string socket_;
  Json introduction_;
  Meter* meter_;
  std::vector<OutputCapture> output_;
  Redactor redactor_;
  std::optional<DaemonLink> link_;
  Instant next_telling_ = Instant::max();
  Instant last_telling_ = now();
  Seconds told_until_{};
  Bytes told_bytes_ = 0;
  bool owes_detail_ = false;  // The daemon wakes us only when someone looks at the run's threads.
};

}  // namespace tidemark
