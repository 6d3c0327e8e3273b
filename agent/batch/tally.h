// What is counted of a pool, whichever batch system runs it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/json.h"

namespace tidemark {

// Keyed by text, and searched without copying it.
template <typename Value>
using ByName = std::map<std::string, Value, std::less<>>;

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
  std::optional<double> oldest_idle;
  std::optional<double> oldest_pending;

  void add(const JobTally& other);
};

// By schedd, or by account.
using QueueTally = ByName<JobTally>;
JobTally sum_of(const QueueTally& queue);

// What follows the first dot, in lower case. An address or a bare name has none.
std::string domain_of(std::string_view host);

// An object of the `most` largest counts, the largest first.
Json largest_counts(const ByName<Count>& counts, std::size_t most);
// Null when the whole is nothing.
Json fraction_of(Count part, Count whole);
Json seconds_since(std::optional<double> time, double now);
Json slots_json(const SlotTally& slots);

// The `reading` of docs/batch-pools.md.
Json reading_json(std::string_view scheduler, const Result<SlotTally>& slots,
                  const Result<QueueTally>& queue, double now);

}  // namespace tidemark
