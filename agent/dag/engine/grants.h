// What grants a task its resources once the dispatcher has admitted it: the run's own pool, the
// daemon's, or a cluster.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "config/dag.h"
#include "protocol/pool_client.h"
#include "tidemark/dispatcher.h"

namespace tidemark {

class GrantSource {
 public:
  struct Answer {
    TaskIndex task = 0;
    Result<PoolGrant> grant;  // An error is for good.
  };

  virtual ~GrantSource() = default;

  [[nodiscard]] virtual std::size_t most_at_once() const = 0;
  virtual void ask(TaskIndex task, const DagDispatcher& dispatcher) = 0;
  // Call it after every wait and every change. It is due by next_update(), and on wake_fd().
  virtual std::vector<Answer> take_answers() = 0;
  [[nodiscard]] virtual int wake_fd() const { return -1; }
  [[nodiscard]] virtual Instant next_update() const { return Instant::max(); }

  virtual void launched(TaskIndex /*task*/, pid_t /*root*/) {}
  // Gives a grant back, or withdraws the question. Any other task is passed over.
  virtual void release(TaskIndex /*task*/, Outcome /*outcome*/) {}
  // Why a task that has asked has no answer. It may be empty.
  [[nodiscard]] virtual std::string why(TaskIndex /*task*/) const { return {}; }
};

// The dispatcher's own pool is all there is. It refuses one with more GPUs than we may use.
Result<std::unique_ptr<GrantSource>> own_grants(const Amounts& pool);

// A cluster has the last word, and names the GPUs.
std::unique_ptr<GrantSource> cluster_grants();

// Unless the DAG has a pool of its own, it takes that of the daemon, if one answers.
std::optional<PoolClient> share_daemons_pool(DagConfig& config);

// `dag` must outlive it.
std::unique_ptr<GrantSource> daemon_grants(PoolClient client, std::string dag_name, const Dag& dag);

}  // namespace tidemark
