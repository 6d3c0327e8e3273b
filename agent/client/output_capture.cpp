#include "client/output_capture.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tidemark {
namespace {

constexpr Bytes kContextOfACut = 8192;  // A private key fits.

}  // namespace

void BoundedText::append(std::string_view bytes) {
  seen_ += bytes.size();
  const auto first = bytes.substr(0, capacity_ / 2 - start_.size());
  start_ += first;
  after_start_ += bytes.substr(first.size(), kContextOfACut - after_start_.size());
  end_ += bytes.substr(first.size());
  // Trimmed only now and then, so that each byte is moved once.
  const Bytes needed = capacity_ + kContextOfACut;
  if (end_.size() > 2 * needed) end_.erase(0, end_.size() - needed);
}

std::string BoundedText::text(const Redactor& redact) const {
  if (dropped() == 0) return redact(start_ + end_);
  const std::string last = start_.size() + end_.size() == seen_ ? start_ + end_ : end_;
  return fmt::format("{}\n[{} bytes dropped]\n{}", redact(start_ + after_start_, 0, start_.size()),
                     dropped(), redact(last, last.size() - (capacity_ - start_.size())));
}

void StreamSearch::append(std::string_view bytes) {
  if (found_ || wanted_.empty()) return;
  recent_ += bytes;
  found_ = memmem(recent_.data(), recent_.size(), wanted_.data(), wanted_.size()) != nullptr;
  recent_.erase(0, recent_.size() - std::min(recent_.size(), wanted_.size() - 1));
}

Result<OutputCapture> OutputCapture::open(Bytes capacity, Redactor redactor, std::string expected) {
  Pipe pipe = TRY(open_pipe());
  fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
  fchmod(pipe.writer.get(), 0622);  // Or a job of another user could not open /dev/stderr.
  OutputCapture capture(std::move(pipe), capacity);
  capture.redactor_ = std::move(redactor);
  capture.expected_ = StreamSearch(std::move(expected));
  return capture;
}

std::string OutputCapture::read_available() {
  int waiting = 0;
  if (ioctl(reader(), FIONREAD, &waiting) != 0) return "";
  std::string bytes(waiting + 1, '\0');
  const ssize_t count = read(reader(), bytes.data(), bytes.size());
  if (count == 0) close_reader();
  bytes.resize(std::max<ssize_t>(count, 0));
  kept_.append(bytes);
  expected_.append(bytes);
  return bytes;
}

}  // namespace tidemark
