// A DAG that is ready to plan or run: what is declared of each task, and else what is learned.
#pragma once

#include "dag/state/history.h"
#include "tidemark/dag.h"

namespace tidemark {

enum class MemoryFrom : std::uint8_t {
  nowhere,
  declared,
  learned,
  lower_bound,  // Learned from attempts that did not come to their end.
  alike,        // As much as the largest task of its kind in this run.
  raised,       // For another attempt in this run.
};

JSON_ENUM(MemoryFrom, nowhere, declared, learned, lower_bound, alike, raised)

struct Workload {
  struct Basis {
    MemoryFrom memory = MemoryFrom::nowhere;
    bool cost_known = false;
  };

  // A task has the same index in all three.
  DagConfig config;
  Dag dag;
  std::vector<Basis> bases;

  // Refuses an unsound graph, and a declared need that `config.pool` can never meet. Learned memory
  // is cut down to the pool. A task whose cost is unknown gets the mean of the others.
  static Result<Workload> of(DagConfig config, const TaskHistory& history);

  [[nodiscard]] bool all_costs_known() const;
};

}  // namespace tidemark
