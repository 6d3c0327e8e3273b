#pragma once

#include <optional>
#include <vector>

#include "exec/output/output_capture.h"
#include "exec/wrapper.h"
#include "protocol/daemon_link.h"

namespace tidemark {

// Whether a daemon has had the last word on a run that was handed over. One that is missing or
// busy, or whose disk is full, has not.
inline bool is_settled(const Status& handed) { return handed || handed.error().is_refusal(); }

// Keeps the daemon told of a job's run while it lasts, and hands over its record at the end.
// A daemon that was not there, or has been replaced, is told everything again.
class Progress final : public Companion {
 public:
  // `introduction` opens each connection. `meter` may be null. `output` is stdout and stderr, or
  // empty. `redactor` is for the command lines of live processes.
  Progress(std::string socket, Introduction introduction, Meter* meter,
           std::vector<OutputCapture> output, Redactor redactor = {});

  [[nodiscard]] Instant next_update() const override { return next_telling_; }
  [[nodiscard]] std::vector<int> wake_fds() const override;
  void update() override;

  // Connects now. Otherwise that waits until there is something to tell.
  Status connect();
  // Once connected: the text that the job's output must have. Empty for none, or with no answer.
  std::string ask_expected(Seconds patience);

  // Whether the output had the text that it was searched for, if it was.
  [[nodiscard]] std::optional<bool> expect_met() const;
  // No more than `most` of each stream.
  [[nodiscard]] KeptOutput output(Bytes most = ~Bytes()) const;
  // Returns once the ledger has the run or, if it is `spooled`, once the daemon has.
  Status hand_over(const Run& run, const KeptOutput& output = {}, bool spooled = false);

  // Reads on until no survivor holds the output, so that none of them dies of SIGPIPE.
  void outlast_writers();

 private:
  void tell_readings();
  void tell_detail();

  std::string socket_;
  Introduction introduction_;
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
