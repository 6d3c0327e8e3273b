#pragma once

#include "exec/output/output_capture.h"
#include "exec/wrapper.h"
#include "protocol/daemon_link.h"

namespace tidemark {

// Whether the daemon has stored a run or refused it for good, so that it need not be sent again.
// A daemon that is missing or busy, or whose disk is full, has done neither.
inline bool is_settled(const Status& handed) { return handed || handed.error().is_refusal(); }

// Sends the daemon a run's readings and output while it lasts, and its record at the end.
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

  // Connects at once. Without this call, the connection is made when there is something to send.
  Status connect();
  // Asks for the job's `expect`, after connect(). Empty if it has none, or if no answer comes.
  std::string ask_expected(Seconds patience);

  // Whether the output had the job's `expect`. Empty if the job has none.
  [[nodiscard]] std::optional<bool> expect_met() const;
  // The output so far, with at most `most` bytes of each stream.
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
