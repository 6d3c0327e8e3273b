#include "dag/local/task_output.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include <algorithm>
#include <utility>

#include "base/units.h"

namespace tidemark {
namespace {

constexpr Bytes kMostHeld = 64 * kMiB;  // Above any maxOutput.

Bytes held_by(const TaskOutput::Streams& streams) {
  Bytes held = 0;
  for (const OutputCapture& capture : streams.captures)
    held += capture.kept().seen() - capture.kept().dropped();
  return held;
}

bool is_spent(const TaskOutput::Streams& streams) {
  return streams.captures[0].reader() < 0 && streams.captures[1].reader() < 0;
}

}  // namespace

Result<TaskOutput> TaskOutput::open() {
  Fd ready(epoll_create1(EPOLL_CLOEXEC));
  if (!ready) return fail_errno("cannot wait for output");
  return TaskOutput(std::move(ready));
}

Result<TaskOutput::Streams*> TaskOutput::add_streams() {
  OutputCapture out = TRY(OutputCapture::open(0));
  OutputCapture err = TRY(OutputCapture::open(0));
  Streams& streams =
      streams_.emplace(++made_, Streams{{std::move(out), std::move(err)}}).first->second;
  for (const OutputCapture& capture : streams.captures) {
    epoll_event wanted{.events = EPOLLIN, .data = {.u64 = made_}};
    if (epoll_ctl(ready_.get(), EPOLL_CTL_ADD, capture.reader(), &wanted) != 0)
      return fail_errno("cannot wait for output");
  }
  return &streams;
}

Result<TaskOutput::Streams*> TaskOutput::begin(TaskIndex task, Bytes most_kept) {
  if (idle_.empty()) idle_.push_back(TRY(add_streams()));
  Streams* streams = idle_.back();
  idle_.pop_back();
  streams->task = task;
  for (OutputCapture& capture : streams->captures) {
    capture.restart(most_kept);
    fcntl(capture.writer(), F_SETFL, 0);  // The last task may have made it non-blocking.
  }
  return streams;
}

void TaskOutput::update(TaskEvents& events) {
  drained_ = false;
  if (held_) return;
  std::array<epoll_event, 64> ready{};
  const int count = epoll_wait(ready_.get(), ready.data(), ready.size(), 0);
  drained_ = count >= 0 && std::cmp_less(count, ready.size());
  for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
    const auto found = streams_.find(Count{event.data.u64});
    if (found == streams_.end()) continue;
    Streams& streams = found->second;
    for (OutputCapture& capture : streams.captures) capture.read_available();
    if (streams.outlived || held_by(streams) > kMostHeld) pass_on(streams, events);
    if (is_spent(streams)) streams_.erase(found);
  }
}

void TaskOutput::pass_on(Streams& streams, TaskEvents& events) {
  auto& [out, err] = streams.captures;
  if (out.kept().seen() + err.kept().seen() == 0) return;
  events.wrote(streams.task, out.kept().text(), err.kept().text());
  for (OutputCapture& capture : streams.captures) capture.restart(kAllOutput);
}

void TaskOutput::pass_on_lines(Streams& streams, TaskEvents& events) {
  auto& [out, err] = streams.captures;
  if (out.kept().capacity() != kAllOutput) return;
  const std::string out_lines = out.take_lines();
  const std::string err_lines = err.take_lines();
  if (!out_lines.empty() || !err_lines.empty()) events.wrote(streams.task, out_lines, err_lines);
}

void TaskOutput::end(Streams& streams, bool surely_alone, TaskEvents& events) {
  if (!drained_)
    for (OutputCapture& capture : streams.captures) capture.read_available();
  pass_on(streams, events);
  if (surely_alone) return idle_.push_back(&streams);
  streams.outlived = true;
  for (OutputCapture& capture : streams.captures) capture.close_writer();
}

}  // namespace tidemark
