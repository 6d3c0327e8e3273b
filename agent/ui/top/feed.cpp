#include "ui/top/feed.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>

namespace tidemark::top {
namespace {

constexpr Seconds kShortestPause{1};
constexpr Seconds kPatience{10};
// A question waits this many times as long as it took, so that it cannot keep the daemon busy.
constexpr double kBackOff = 10;

constexpr Count kRecentRuns = 60;

Result<Reply> put_question(DaemonLink& link, const Question& question) {
  const JobQuery job{question.job, question.owner};
  switch (question.verb) {
    case Verb::jobs:
      return link.ask(op::jobs, {}, kPatience);
    case Verb::resources:
      return link.ask(op::resources, {job, 1}, kPatience);
    case Verb::runs:
      return link.ask(op::runs, {job, kRecentRuns}, kPatience);
    case Verb::workers:
      return link.ask(op::workers, {{job}, 0}, kPatience);
    case Verb::resume_workers:
      return link.ask(op::workers, {{job}, 1}, kPatience);
    case Verb::start:
      return link.ask(op::start, job, kPatience);
    case Verb::cancel:
      return link.ask(op::cancel, job, kPatience);
    case Verb::pause:
      return link.ask(op::pause, job, kPatience);
    case Verb::resume:
      break;
  }
  return link.ask(op::resume, job, kPatience);
}

Seconds pause_after(const Feed::Answer& answer, Seconds took) {
  if (!answer.reply) return kShortestPause;
  const auto* view = std::get_if<WorkersView>(&*answer.reply);
  const Seconds advised = view != nullptr ? view->next_read_seconds.value_or(Seconds()) : Seconds();
  return std::max({kShortestPause, advised, std::min(took * kBackOff, kPatience)});
}

}  // namespace

Feed::Feed(std::string socket)
    : socket_(std::move(socket)),
      ready_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      thread_([this] { work(); }) {}

Feed::~Feed() {
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
    shutdown(in_use_.get(), SHUT_RDWR);
  }
  changed_.notify_one();
  thread_.join();
}

void Feed::follow(const std::vector<Question>& questions) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(plan_, [&](const Planned& planned) {
    return planned.repeats && std::ranges::count(questions, planned.question) == 0;
  });
  for (const Question& question : questions)
    if (std::ranges::count(plan_, question, &Planned::question) == 0) {
      plan_.push_back({question, now()});
      changed_.notify_one();
    }
}

void Feed::ask_once(Question question) {
  const std::scoped_lock lock(mutex_);
  plan_.push_back({std::move(question), Instant(), false});
  changed_.notify_one();
}

std::vector<Feed::Answer> Feed::take() {
  const std::scoped_lock lock(mutex_);
  eventfd_t count = 0;
  eventfd_read(ready_.get(), &count);
  return std::exchange(answers_, {});
}

Feed::Answer Feed::ask(const Question& question) {
  if (link_) link_->was_woken();  // This notices a daemon that has gone since the last question.
  if (!link_ || link_->lost()) {
    link_.reset();
    auto opened = DaemonLink::open(socket_);
    if (!opened) return {question, fail("{}", opened.error().message)};
    link_ = *std::move(opened);
    const std::scoped_lock lock(mutex_);
    in_use_ = Fd(fcntl(link_->fd(), F_DUPFD_CLOEXEC, 0));
    if (ending_) shutdown(in_use_.get(), SHUT_RDWR);
  }
  const pid_t daemon = peer_of(link_->fd()).value_or(ucred()).pid;
  return {question, put_question(*link_, question), daemon};
}

void Feed::work() {
  std::unique_lock lock(mutex_);
  while (!ending_) {
    const auto next = std::ranges::min_element(plan_, {}, &Planned::due);
    if (const Seconds left = next != plan_.end() ? next->due - now() : kPatience;
        left > Seconds::zero()) {
      changed_.wait_for(lock, left);
      continue;
    }
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the plan changes meanwhile.
    const Planned asked = *next;
    if (!asked.repeats) plan_.erase(next);
    lock.unlock();
    const Instant began = now();
    Answer answer = ask(asked.question);
    const Instant due = now() + pause_after(answer, now() - began);
    lock.lock();
    for (Planned& planned : plan_)
      if (planned.repeats && (!asked.repeats || planned.question == asked.question))
        planned.due = asked.repeats ? due : now();
    answers_.push_back(std::move(answer));
    eventfd_write(ready_.get(), 1);
  }
}

}  // namespace tidemark::top
