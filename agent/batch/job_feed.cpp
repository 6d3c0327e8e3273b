#include "batch/job_feed.h"

namespace tidemark {
namespace {

constexpr Seconds kFeedPatience{2};
// A daemon that did not answer is left alone for this long, so that it delays the run little.
constexpr Seconds kPauseAfterSilence{60};

}  // namespace

void BatchJobFeed::note(const BatchJob& worker) {
  unsettled_.insert_or_assign(worker.id, worker);
  if (link_ && send(worker)) {
    if (worker.finished_at) unsettled_.erase(worker.id);
  } else if (reconnect()) {
    std::erase_if(unsettled_, [&](const auto& entry) {
      return link_ && send(entry.second) && entry.second.finished_at;
    });
  }
}

bool BatchJobFeed::reconnect() {
  if (now() < next_try_) return false;
  if (auto link = DaemonLink::open(socket_)) link_.emplace(*std::move(link));
  return link_.has_value();
}

bool BatchJobFeed::send(const BatchJob& worker) {
  const Instant asked = now();
  std::ignore = link_->ask(op::note_worker, {worker}, kFeedPatience);
  if (!link_->lost()) return true;
  if (now() - asked >= kFeedPatience) next_try_ = now() + kPauseAfterSilence;
  link_.reset();
  return false;
}

}  // namespace tidemark
