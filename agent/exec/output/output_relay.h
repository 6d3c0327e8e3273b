#pragma once

#include "exec/output/background_writer.h"
#include "exec/output/output_capture.h"
#include "exec/wrapper.h"

namespace tidemark {

// Passes a command's output on to our own stdout and stderr, and looks for a text in it. A slow
// reader holds up the command, but never us, so limits are still kept.
class OutputRelay final : public Companion {
 public:
  static Result<OutputRelay> open(const std::string& expected);

  // The descriptors that the command is to get, for Command::descriptors.
  [[nodiscard]] std::vector<int> descriptors() const;

  [[nodiscard]] Instant next_update() const override;
  [[nodiscard]] std::vector<int> wake_fds() const override;
  void update() override;

  // Passes on what is left, and says whether the text was there. What survivors write from then on
  // is left to cat.
  bool finish();

 private:
  struct Stream {
    OutputCapture capture;
    int destination;
  };

  void pass_on(Stream& stream);

  std::vector<Stream> streams_;
  BackgroundWriter writer_;
  bool is_backed_up_ = false;
};

}  // namespace tidemark
