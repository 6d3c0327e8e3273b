#include "exec/output/output_relay.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/units.h"

namespace tidemark {
namespace {

constexpr Seconds kWhileReaderIsBusy{0.002};
constexpr Bytes kMostBacklog = kMiB;

bool streams_share_a_file() {
  struct stat out{};
  struct stat err{};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
         out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

}  // namespace

Result<OutputRelay> OutputRelay::open(const std::string& expected) {
  OutputRelay relay;
  // One pipe keeps the order of what goes to one place.
  const int last = streams_share_a_file() ? STDOUT_FILENO : STDERR_FILENO;
  for (int destination = STDOUT_FILENO; destination <= last; ++destination) {
    OutputCapture capture = TRY(OutputCapture::open(0, {}, expected));
    relay.streams_.push_back({std::move(capture), destination});
  }
  return relay;
}

std::vector<int> OutputRelay::descriptors() const {
  return {-1, streams_.front().capture.writer(), streams_.back().capture.writer()};
}

Instant OutputRelay::next_update() const {
  return is_backed_up_ ? now() + kWhileReaderIsBusy : Instant::max();
}

std::vector<int> OutputRelay::wake_fds() const {
  if (is_backed_up_) return {};
  return {streams_.front().capture.reader(), streams_.back().capture.reader()};
}

void OutputRelay::pass_on(Stream& stream) {
  stream.capture.close_writer();
  // If our reader has gone, the command gets SIGPIPE, as it would without us.
  if (!writer_.status_of(stream.destination)) stream.capture.close_reader();
  writer_.write(stream.destination, stream.capture.read_available());
}

void OutputRelay::update() {
  is_backed_up_ = writer_.backlog() > kMostBacklog;
  if (is_backed_up_) return;
  for (Stream& stream : streams_) pass_on(stream);
}

bool OutputRelay::finish() {
  for (Stream& stream : streams_) {
    pass_on(stream);  // What is in the pipe,
    pass_on(stream);  // and its end.
    if (!writer_.drain()) stream.capture.close_reader();
    if (stream.capture.reader() < 0) continue;
    fcntl(stream.capture.reader(), F_SETFL, 0);
    std::ignore = spawn({.arguments = {"/bin/cat"},
                         .signal_mask = sigset_t{},
                         .descriptors = {stream.capture.reader(), stream.destination}});
  }
  return std::ranges::any_of(
      streams_, [](const Stream& stream) { return stream.capture.expected().found(); });
}

}  // namespace tidemark
