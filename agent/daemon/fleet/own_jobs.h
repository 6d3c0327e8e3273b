#pragma once

#include <map>

#include "batch/batch_job.h"
#include "daemon/jobs/feature.h"

namespace tidemark {

// The workers of this host: those of the daemon's pool, and the Slurm jobs that clients tell of.
// They are written in batches, so that a busy pool does not wait for the disk at each change.
class OwnWorkers {
 public:
  // `on_news` is called when there is something to flush.
  OwnWorkers(Archive& archive, std::function<void()> on_news);

  void note_local(QueueWorker worker);
  Status note_submitted(const Caller& caller, const Json& record);
  // Its jobs may go on, but we will not hear how they end.
  void client_left(const Peer& peer);
  void flush();

 private:
  struct Client {
    uid_t uid = 0;
    std::map<std::pair<std::string, std::string>, QueueWorker> open;  // By queue and id.
  };

  void add(const std::string& source, QueueWorker worker);

  Archive& archive_;
  std::function<void()> on_news_;
  std::map<std::string, std::vector<QueueWorker>> unwritten_;  // By source.
  std::map<const Peer*, Client> clients_;
  bool failing_ = false;
};

}  // namespace tidemark
