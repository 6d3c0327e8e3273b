// What grants a task its resources once the dispatcher has admitted it: the run's own pool, the
// daemon's, or a cluster.
#pragma once

#include "config/dag.h"
#include "protocol/pool_client.h"
#include "tidemark/dispatcher.h"

namespace tidemark {

class GrantSource {
 public:
  struct Answer {
    TaskIndex task = 0;
    Result<PoolGrant> grant;  // An error is a final refusal.
  };

  virtual ~GrantSource() = default;

  [[nodiscard]] virtual std::size_t most_at_once() const { return SIZE_MAX; }
  virtual void ask(TaskIndex task, const DagDispatcher& dispatcher) = 0;
  // Call this after every wait and every change. A wait must end by next_update(), or on wake_fd().
  virtual std::vector<Answer> take_answers() = 0;
  [[nodiscard]] virtual int wake_fd() const { return -1; }
  [[nodiscard]] virtual Instant next_update() const { return Instant::max(); }

  virtual void launched(TaskIndex /*task*/, pid_t /*root*/) {}
  // Gives a grant back, or withdraws the question. Any other task is passed over.
  virtual void release(TaskIndex /*task*/, Outcome /*outcome*/) {}
  // Why a task that has asked has no answer, if that is known.
  [[nodiscard]] virtual std::string why(TaskIndex /*task*/) const { return {}; }
};

// Grants all that the dispatcher admits. Refuses a pool with more GPUs than we may use.
Result<std::unique_ptr<GrantSource>> own_grants(const Amounts& pool);

// Grants all that the dispatcher admits, and leaves it to the cluster to name the GPUs.
std::unique_ptr<GrantSource> cluster_grants();

// Gives the daemon's pool to a DAG that has none of its own, if a daemon answers.
std::optional<PoolClient> share_daemons_pool(DagConfig& config);

// Asks the daemon for each grant. `dag` must outlive the result.
std::unique_ptr<GrantSource> daemon_grants(PoolClient client, std::string dag_name, const Dag& dag);

}  // namespace tidemark
