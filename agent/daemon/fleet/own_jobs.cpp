#include "daemon/fleet/own_jobs.h"

#include "base/log.h"
#include "batch/fleet/host_report.h"
#include "batch/fleet/job_store.h"
#include "daemon/fleet/with_database.h"

namespace tidemark {
namespace {

// Of open workers, and of notes between two flushes.
constexpr std::size_t kMostHeldForAUser = 50'000;

}  // namespace

OwnWorkers::OwnWorkers(Archive& archive, std::function<void()> on_news)
    : archive_(archive), on_news_(std::move(on_news)) {
  with_database(
      archive_, [now = unix_now()](Database& database) { return write_off_workers(database, now); },
      [](const Status& written) {
        if (!written) log_error(written.error().message);
      });
}

void OwnWorkers::add(const std::string& source, QueueWorker worker) {
  unwritten_[source].push_back(std::move(worker));
  on_news_();
}

void OwnWorkers::note_local(QueueWorker worker) {
  worker.queue = kLocalQueue;
  add(kLocalSource, std::move(worker));
}

Status OwnWorkers::note_submitted(const Caller& caller, const Json& record) {
  QueueWorker worker = TRY(checked_worker(record, unix_now()));
  if (!worker.queue.starts_with("slurm-")) return fail("the queue's name must start with 'slurm-'");
  const std::string source = user_source(caller.uid);
  std::size_t open = 0;
  for (const auto& [peer, client] : clients_)
    open += client.uid == caller.uid ? client.open.size() : 0;
  Client& client = clients_.try_emplace(caller.peer, Client{caller.uid}).first->second;
  const std::pair key(worker.queue, worker.id);
  const bool is_new = !worker.finished_at && !client.open.contains(key);
  if (!is_trusted(caller.uid) &&
      ((is_new && open >= kMostHeldForAUser) || unwritten_[source].size() >= kMostHeldForAUser))
    return fail("you have told of more than {} workers at once", kMostHeldForAUser);

  if (worker.finished_at)
    client.open.erase(key);
  else
    client.open.insert_or_assign(key, worker).first->second.pool_sample = nullptr;
  add(source, std::move(worker));
  return {};
}

void OwnWorkers::client_left(const Peer& peer) {
  const auto left = clients_.extract(&peer);
  if (!left) return;
  for (auto& [key, worker] : left.mapped().open) {
    worker.finished_at = std::chrono::system_clock::now();
    worker.status = "lost";
    add(user_source(left.mapped().uid), std::move(worker));
  }
}

void OwnWorkers::flush() {
  for (auto& batch : std::exchange(unwritten_, {}))
    with_database(
        archive_,
        [source = batch.first, workers = std::move(batch.second)](Database& database) {
          return database.transact(
              [&] { return store_workers(database, source, workers, unix_now()); });
        },
        [this](const Status& stored) {
          if (!stored && !failing_)
            log_error("some workers are missing from their queue's figures: " +
                      stored.error().message);
          failing_ = !stored;
        });
}

}  // namespace tidemark
