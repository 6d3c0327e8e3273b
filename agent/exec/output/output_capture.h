#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/redactor.h"

namespace tidemark {

// Keeps the start and the end of a stream, where the cause of a failure usually is.
class BoundedText {
 public:
  explicit BoundedText(Bytes capacity) : capacity_(capacity) {}

  void append(std::string_view bytes);
  [[nodiscard]] Bytes seen() const { return seen_; }
  [[nodiscard]] Bytes dropped(Bytes most = ~Bytes()) const {
    return seen_ - std::min({seen_, capacity_, most});
  }
  [[nodiscard]] Bytes capacity() const { return capacity_; }
  // Gives the kept text, with a line that marks what was dropped. `most` lowers the capacity.
  [[nodiscard]] std::string text(const Redactor& redact = {}, Bytes most = ~Bytes()) const;

 private:
  Bytes capacity_;
  Bytes seen_ = 0;
  std::string start_;
  std::string end_;
  // Text beyond each cut is kept, here and in end_, to find a secret that the cut runs through.
  std::string after_start_;
};

// Looks for a text in a stream, however that is cut into pieces.
class StreamSearch {
 public:
  StreamSearch() = default;  // Searches for nothing.
  explicit StreamSearch(std::string wanted) : wanted_(std::move(wanted)) {}

  void append(std::string_view bytes);
  [[nodiscard]] bool is_wanted() const { return !wanted_.empty(); }
  [[nodiscard]] bool found() const { return found_; }

 private:
  std::string wanted_;
  std::string recent_;
  bool found_ = false;
};

// One of a job's output streams.
class OutputCapture {
 public:
  static Result<OutputCapture> open(Bytes capacity, Redactor redactor = {},
                                    std::string expected = "");

  [[nodiscard]] int writer() const { return pipe_.writer.get(); }
  void close_writer() { pipe_.writer = {}; }
  // The reader is -1 once every writer has closed the pipe.
  [[nodiscard]] int reader() const { return pipe_.reader.get(); }

  // Takes what is in the pipe now, and no more, so that an endless writer cannot hold us.
  // Gives what it took.
  std::string read_available();
  void close_reader() { pipe_.reader = {}; }
  [[nodiscard]] std::string text(Bytes most = ~Bytes()) const {
    return kept_.text(redactor_, most);
  }
  [[nodiscard]] const StreamSearch& expected() const { return expected_; }
  [[nodiscard]] const BoundedText& kept() const { return kept_; }
  // Takes the whole lines out of the kept text. Nothing must have been dropped.
  std::string take_lines();
  // Forgets the kept text.
  void restart(Bytes capacity) { kept_ = BoundedText(capacity); }

 private:
  OutputCapture(Pipe pipe, Bytes capacity, Redactor redactor, std::string expected)
      : pipe_(std::move(pipe)),
        kept_(capacity),
        redactor_(std::move(redactor)),
        expected_(std::move(expected)) {}

  Pipe pipe_;
  BoundedText kept_;
  Redactor redactor_;
  StreamSearch expected_;
};

}  // namespace tidemark
