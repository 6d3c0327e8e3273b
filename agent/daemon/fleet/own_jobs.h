#pragma once

#include <map>

#include "daemon/router.h"
#include "daemon/store_thread.h"

namespace tidemark {

// The batch jobs of this host: the claims on the daemon's pool, and the Slurm jobs that clients
// report. They are written in batches, so that a busy pool never waits for the disk.
class OwnBatchJobs {
 public:
  // `on_news` is called when there is something to flush.
  OwnBatchJobs(StoreThread& store, std::function<void()> on_news);

  void note_local(BatchJob worker);
  Status note_submitted(const Caller& caller, BatchJob worker);
  // Files the client's open jobs as `lost`: they may go on, but we will not hear how they end.
  void client_left(const Peer& peer);
  void flush();

 private:
  struct Client {
    uid_t uid = 0;
    std::map<std::pair<std::string, std::string>, BatchJob> open;  // By queue and id.
  };

  void add(const std::string& source, BatchJob worker);

  StoreThread& store_;
  std::function<void()> on_news_;
  std::map<std::string, std::vector<BatchJob>> unwritten_;  // By source.
  std::map<const Peer*, Client> clients_;
  bool failing_ = false;
};

}  // namespace tidemark
