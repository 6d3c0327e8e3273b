#include "daemon/fleet/own_jobs.h"

#include "base/log.h"
#include "batch/fleet/fleet_store.h"

namespace tidemark {
namespace {

// An ordinary user may have this many open workers, and as many notes between two flushes.
constexpr std::size_t kMostHeldForAUser = 50'000;

}  // namespace

OwnBatchJobs::OwnBatchJobs(StoreThread& store, std::function<void()> on_news)
    : store_(store), on_news_(std::move(on_news)) {
  store_.query(
      [now = wall_clock()](Database& database) { return write_off_workers(database, now); },
      [](const Status& written) {
        if (!written) log_error(written.error().message);
      });
}

void OwnBatchJobs::add(const std::string& source, BatchJob worker) {
  unwritten_[source].push_back(std::move(worker));
  on_news_();
}

void OwnBatchJobs::note_local(BatchJob worker) {
  worker.queue = std::string(kLocalQueue);
  add(kLocalSource, std::move(worker));
}

Status OwnBatchJobs::note_submitted(const Caller& caller, BatchJob worker) {
  complete_sample(worker, wall_clock());
  if (!worker.queue.starts_with("slurm-")) return fail("the queue's name must start with 'slurm-'");
  const std::string source = user_source(caller.uid);
  std::size_t open = 0;
  for (const auto& [peer, client] : clients_)
    open += client.uid == caller.uid ? client.open.size() : 0;
  Client& client = clients_.try_emplace(caller.peer, Client{caller.uid}).first->second;
  const std::pair<std::string, std::string> key(worker.queue, worker.id);
  const bool is_new = !worker.finished_at && !client.open.contains(key);
  if (!is_trusted(caller.uid) &&
      ((is_new && open >= kMostHeldForAUser) || unwritten_[source].size() >= kMostHeldForAUser))
    return fail("you have told of more than {} workers at once", kMostHeldForAUser);

  if (worker.finished_at)
    client.open.erase(key);
  else
    client.open.insert_or_assign(key, worker).first->second.pool_sample.reset();
  add(source, std::move(worker));
  return {};
}

void OwnBatchJobs::client_left(const Peer& peer) {
  const auto left = clients_.extract(&peer);
  if (!left) return;
  for (auto& [key, worker] : left.mapped().open) {
    worker.finished_at = wall_clock();
    worker.status = std::string("lost");
    add(user_source(left.mapped().uid), std::move(worker));
  }
}

void OwnBatchJobs::flush() {
  for (auto& batch : std::exchange(unwritten_, {}))
    store_.query(
        [source = batch.first, workers = std::move(batch.second)](Database& database) {
          return database.transact(
              [&] { return store_workers(database, source, workers, wall_clock()); });
        },
        [this](const Status& stored) {
          if (!stored && !failing_)
            log_error("some workers are missing from their queue's figures: " +
                      stored.error().message);
          failing_ = !stored;
        });
}

}  // namespace tidemark
