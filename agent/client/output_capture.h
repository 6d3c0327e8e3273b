#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace tidemark {

// Keeps the start and the end of a stream, where the cause of a failure usually is.
class BoundedText {
 public:
  explicit BoundedText(Bytes capacity) : capacity_(capacity) {}

  void append(std::string_view bytes);
  [[nodiscard]] Bytes seen() const { return seen_; }
  [[nodiscard]] Bytes dropped() const { return seen_ - std::min(seen_, capacity_); }
  // A line marks what was dropped.
  [[nodiscard]] std::string text() const;

 private:
  Bytes capacity_;
  Bytes seen_ = 0;
  std::string start_;
  std::string end_;
};

// One of a job's output streams.
class OutputCapture {
 public:
  static Result<OutputCapture> open(Bytes capacity);

  [[nodiscard]] int writer() const { return pipe_.writer.get(); }
  void close_writer() { pipe_.writer = {}; }
  // -1 once every writer has closed it.
  [[nodiscard]] int reader() const { return pipe_.reader.get(); }

  // Takes what is in the pipe now, and no more, so that an endless writer cannot hold us.
  void read_available();
  [[nodiscard]] const BoundedText& kept() const { return kept_; }
  // Forgets what it has kept.
  void restart(Bytes capacity) { kept_ = BoundedText(capacity); }

 private:
  OutputCapture(Pipe pipe, Bytes capacity) : pipe_(std::move(pipe)), kept_(capacity) {}

  Pipe pipe_;
  BoundedText kept_;
};

}  // namespace tidemark
