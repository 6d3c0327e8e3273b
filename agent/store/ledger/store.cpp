#include "store/ledger/store.h"

#include <algorithm>

namespace tidemark {

Result<std::unique_ptr<Store>> Store::open(const std::string& path) {
  auto store = std::make_unique<Store>(TRY(Ledger::open(path)));
  TRY(store->outbox_.load(store->database()));
  return store;
}

void Store::configure(const Config& config) {
  retention_ = {config.max_runs_per_job, config.quota.jobs, config.quota.ledger, geteuid()};
  max_age_ = config.retention;
  outbox_.hurry();
}

Result<bool> Store::has_run(const JobKey& job, const std::string& run_id) {
  const auto is_it = [&](const StoredRun& filed) {
    return filed.run.run_id == run_id && filed.job == job;
  };
  if (std::ranges::any_of(runs_, is_it)) return true;
  return ledger_.has_run(job, run_id);
}

bool Store::find_room_for(const JobKey& job) {
  return ledger_.has_room_for(job, retention_) ||
         std::ranges::any_of(subscribers_,
                             [&](StoreSubscriber* one) { return one->make_room_for(job); });
}

Result<bool> Store::file(StoredRun run) {
  if (!find_room_for(run.job)) {
    for (StoreSubscriber* subscriber : subscribers_) subscriber->run_refused(run);
    return fail(ErrorKind::conflict,
                "you have {} jobs, which is userQuota.jobs; free a name with 'agent forget JOB'",
                retention_.jobs_a_user);
  }
  // A ledger that cannot be read now will notice a duplicate when it can be written.
  if (has_run(run.job, run.run.run_id).value_or(false)) return false;
  for (StoreSubscriber* subscriber : subscribers_) subscriber->run_filed(run);
  runs_.push_back(std::move(run));
  return true;
}

void Store::set_state(const JobKey& job, const JobState& state) {
  states_[job] = state;
  for (StoreSubscriber* subscriber : subscribers_) subscriber->state_changed(job, state);
}

void Store::prune(Moment now) {
  constexpr Seconds kBetweenPrunings{3600};
  if (abs(now - pruned_at_) < std::min(kBetweenPrunings, max_age_)) return;
  pruned_at_ = now;
  prune_before_ = now - max_age_;
  outbox_.drop_older_than(*prune_before_);
  for (StoreSubscriber* subscriber : subscribers_) subscriber->pruned(*prune_before_);
}

Status Store::forget(const JobKey& job, const std::function<Status()>& also) {
  TRY(commit());
  return ledger_.forget(job, also);
}

bool Store::must_commit() const {
  return !runs_.empty() || !states_.empty() || prune_before_ || was_rebuilt_ ||
         outbox_.has_unsaved() || ledger_.is_damaged() ||
         std::ranges::any_of(subscribers_, &StoreSubscriber::has_unsaved);
}

Status Store::write() {
  return ledger_.store(runs_, states_, retention_, [this]() -> Status {
    for (StoreSubscriber* subscriber : subscribers_)
      TRY(subscriber->save(database(), was_rebuilt_));
    if (prune_before_) TRY(ledger_.prune_older_than(unix_time(*prune_before_)));
    return outbox_.save(database());
  });
}

Status Store::commit() {
  Status written = write();
  if (ledger_.is_damaged()) {
    was_rebuilt_ = true;
    outbox_.forget_saved();
    written = ledger_.rebuild().and_then([this] { return write(); });
  }
  TRY(std::move(written));
  runs_ = std::vector<StoredRun>();
  states_.clear();
  prune_before_.reset();
  was_rebuilt_ = false;
  outbox_.saved();
  for (StoreSubscriber* subscriber : subscribers_) subscriber->saved();
  return {};
}

}  // namespace tidemark
