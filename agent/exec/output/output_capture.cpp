#include "exec/output/output_capture.h"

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

std::string BoundedText::text(const Redactor& redact, Bytes most) const {
  if (dropped(most) == 0) return redact(start_ + end_);
  const Bytes kept = std::min(capacity_, most);
  const Bytes first_size = kept / 2;
  const Bytes last_size = kept - first_size;
  std::string first = start_.substr(0, first_size + kContextOfACut);
  if (first.size() == start_.size()) first += after_start_;
  const auto end_of = [](const std::string& text, Bytes size) {
    return text.substr(text.size() - std::min<Bytes>(size, text.size()));
  };
  // The end is only ever trimmed to more than is needed here, so a short one follows the start.
  std::string last = end_of(end_, last_size + kContextOfACut);
  last.insert(0, end_of(start_, last_size + kContextOfACut - last.size()));
  return fmt::format("{}\n[{} bytes dropped]\n{}", redact(first, 0, first_size), dropped(most),
                     redact(last, last.size() - last_size));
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
  fchmod(pipe.writer.get(), 0622);  // Lets a job of another user open /dev/stderr.
  return OutputCapture(std::move(pipe), capacity, std::move(redactor), std::move(expected));
}

std::string OutputCapture::take_lines() {
  std::string lines = kept_.text();
  const std::size_t size = lines.rfind('\n') + 1;
  restart(kept_.capacity());
  kept_.append(std::string_view(lines).substr(size));
  lines.resize(size);
  return lines;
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
