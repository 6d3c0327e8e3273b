#include "client/output_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace tidemark {
namespace {

constexpr Seconds kWhileReaderIsBusy{0.002};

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
  const auto is_behind = [](const Stream& stream) { return !stream.unsent.empty(); };
  return std::ranges::any_of(streams_, is_behind) ? now() + kWhileReaderIsBusy : Instant::max();
}

std::vector<int> OutputRelay::wake_fds() const {
  std::vector<int> fds;
  for (const Stream& stream : streams_)
    if (stream.unsent.empty()) fds.push_back(stream.capture.reader());
  return fds;
}

// A pipe that is writable takes PIPE_BUF without blocking.
void OutputRelay::Stream::pass_on(int patience_ms) {
  if (unsent.empty()) unsent = capture.read_available();
  std::string_view rest = unsent;
  for (pollfd out{destination, POLLOUT}; !rest.empty() && poll(&out, 1, patience_ms) > 0;) {
    const std::size_t size = std::min<std::size_t>(rest.size(), PIPE_BUF);
    const ssize_t written = out.revents == POLLOUT ? write(destination, rest.data(), size) : 0;
    if (written < 0 && errno == EAGAIN) continue;
    if (written <= 0) capture.close_reader();  // The command learns of it as it would have.
    rest.remove_prefix(written > 0 ? written : rest.size());
  }
  unsent.erase(0, unsent.size() - rest.size());
}

void OutputRelay::update() {
  for (Stream& stream : streams_) {
    stream.capture.close_writer();
    stream.pass_on(0);
  }
}

bool OutputRelay::finish() {
  for (Stream& stream : streams_) {
    stream.capture.close_writer();
    // What was held, what is in the pipe, and its end.
    for (int step = 0; step < 3; ++step) stream.pass_on(-1);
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
