#include "client/output_capture.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tidemark {

void BoundedText::append(std::string_view bytes) {
  seen_ += bytes.size();
  const auto first = bytes.substr(0, capacity_ / 2 - start_.size());
  start_ += first;
  end_ += bytes.substr(first.size());
  // Trimmed only now and then, so that each byte is moved once.
  if (end_.size() > 2 * capacity_) end_.erase(0, end_.size() - capacity_);
}

std::string BoundedText::text() const {
  if (dropped() == 0) return start_ + end_;
  return fmt::format("{}\n[{} bytes dropped]\n{}", start_, dropped(),
                     end_.substr(end_.size() - (capacity_ - start_.size())));
}

Result<OutputCapture> OutputCapture::open(Bytes capacity) {
  Pipe pipe = TRY(open_pipe());
  fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
  fchmod(pipe.writer.get(), 0622);  // Or a job of another user could not open /dev/stderr.
  return OutputCapture(std::move(pipe), capacity);
}

void OutputCapture::read_available() {
  int waiting = 0;
  if (ioctl(reader(), FIONREAD, &waiting) != 0) return;
  std::string bytes(waiting + 1, '\0');
  const ssize_t count = read(reader(), bytes.data(), bytes.size());
  if (count > 0) kept_.append({bytes.data(), static_cast<std::size_t>(count)});
  if (count == 0) pipe_.reader = {};
}

}  // namespace tidemark
