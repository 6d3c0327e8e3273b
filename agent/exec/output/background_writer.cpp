#include "exec/output/background_writer.h"

#include <poll.h>

#include <climits>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "base/units.h"
#include "exec/signals.h"

namespace tidemark {
namespace {

constexpr Seconds kPatienceWithReader{1};
constexpr Bytes kLargestWrite = 64 * kKiB;  // So that a slow reader is seen to make progress.

}  // namespace

struct BackgroundWriter::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::pair<int, std::string>> pieces;
  std::map<int, Error> errors;
  Bytes backlog = 0;
  bool closed = false;

  // Writes the first piece, and releases the lock during each write.
  void write_first(std::unique_lock<std::mutex>& lock) {
    const auto [fd, bytes] = std::move(pieces.front());
    pieces.pop_front();
    for (std::size_t at = 0; at < bytes.size() && !closed; at += kLargestWrite) {
      const auto part = std::string_view(bytes).substr(at, kLargestWrite);
      if (!errors.contains(fd)) {
        lock.unlock();
        const Status written = write_all(fd, part);
        lock.lock();
        if (!written) errors[fd] = written.error();
      }
      backlog -= part.size();
      changed.notify_all();
    }
  }

  void work() {
    std::unique_lock lock(mutex);
    while (!closed) pieces.empty() ? changed.wait(lock) : write_first(lock);
  }
};

BackgroundWriter::BackgroundWriter() : queue_(std::make_shared<Queue>()) {}

BackgroundWriter::~BackgroundWriter() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(queue_->mutex);
  queue_->closed = true;
  const bool may_be_stuck = queue_->backlog > 0;
  lock.unlock();
  queue_->changed.notify_all();
  may_be_stuck ? thread_.detach() : thread_.join();
}

void BackgroundWriter::write(int fd, std::string bytes) {
  if (bytes.empty()) return;
  std::unique_lock lock(queue_->mutex);
  queue_->backlog += bytes.size();
  auto& pieces = queue_->pieces;
  if (!pieces.empty() && pieces.back().first == fd && pieces.back().second.size() < kLargestWrite)
    pieces.back().second += bytes;
  else
    pieces.emplace_back(fd, std::move(bytes));
  try {
    if (!thread_.joinable()) thread_ = std::thread([queue = queue_] { queue->work(); });
  } catch (const std::system_error&) {
    queue_->write_first(lock);  // No thread can be had.
  }
  lock.unlock();
  queue_->changed.notify_all();
}

Bytes BackgroundWriter::backlog() const {
  const std::scoped_lock lock(queue_->mutex);
  return queue_->backlog;
}

Status BackgroundWriter::status_of(int fd) const {
  const std::scoped_lock lock(queue_->mutex);
  const auto error = queue_->errors.find(fd);
  return error == queue_->errors.end() ? Status() : tl::unexpected(error->second);
}

Status BackgroundWriter::drain(Bytes most) {
  std::unique_lock lock(queue_->mutex);
  while (queue_->backlog > most) {
    const auto has_moved = [this, before = queue_->backlog] { return queue_->backlog < before; };
    if (!queue_->changed.wait_for(lock, kPatienceWithReader, has_moved) && was_asked_to_end())
      return tl::unexpected(Error{"its reader had stopped", EINTR});
  }
  return {};
}

Status write_to_reader(int fd, std::string_view bytes) {
  // A short report to a reader that is ready is not worth a thread.
  if (pollfd reader{fd, POLLOUT}; fd < 0 || (bytes.size() <= PIPE_BUF && poll(&reader, 1, 0) > 0))
    return write_all(fd, bytes);
  BackgroundWriter writer;
  writer.write(fd, std::string(bytes));
  TRY(writer.drain());
  return writer.status_of(fd);
}

}  // namespace tidemark
