// What is counted of a pool, whichever batch system runs it.
#pragma once

#include "base/result.h"
#include "model/batch.h"

namespace tidemark {

template <typename Value>
Value& entry_for(ByName<Value>& map, std::string_view name) {
  const auto found = map.find(name);
  return found != map.end() ? found->second : map[std::string(name)];
}

struct SlotTally {
  Count claimed = 0;
  Count unclaimed = 0;
  ByName<Count> by_state;
  Count cores = 0;
  Count claimed_cores = 0;
  bool cores_known = true;
  bool partitionable = false;
  ByName<Count> machines_by_domain;

  [[nodiscard]] Count total() const;
  void add_machine(std::string_view host);
};

struct JobTally {
  Count running = 0;
  Count idle = 0;
  Count held = 0;
  Count running_nodes = 0;
  Count pending_nodes = 0;
  // Times of submission. A pending job is idle or held.
  std::optional<Moment> oldest_idle;
  std::optional<Moment> oldest_pending;

  void add(const JobTally& other);
};

// The jobs of each HTCondor schedd, or of each Slurm account.
using QueueTally = ByName<JobTally>;
JobTally sum_of(const QueueTally& queue);

// What follows a host's first dot, in lower case. An address or a bare name has none.
std::string domain_of(std::string_view host);

// These give an age to the millisecond, and never a negative one.
std::optional<Seconds> time_since(std::optional<Moment> time, Moment now);
std::optional<Figure> seconds_since(std::optional<Moment> time, Moment now);
SlotCounts slot_counts(const SlotTally& slots);

PoolReading pool_reading(const std::string& scheduler, const Result<SlotTally>& slots,
                         const Result<QueueTally>& queue, Moment now);

}  // namespace tidemark
