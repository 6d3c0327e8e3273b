// DAGs to test with.
#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <string>
#include <utility>
#include <vector>

#include "tidemark/planner.h"

namespace tidemark::test {

inline Dag dag_of(std::vector<DagNode> nodes) { return Dag::from(std::move(nodes)).value(); }

inline Dag training_dag() {
  return dag_of({{"fetch_data"},
                 {"preprocess", {"fetch_data"}},
                 {"train_resnet", {"preprocess"}, Requirements::gpu(2)},
                 {"train_bert", {"preprocess"}, Requirements::gpu(3)},
                 {"ensemble", {"train_resnet", "train_bert"}, Requirements::gpu(1)},
                 {"deploy", {"ensemble"}}});
}

// The rest is for use inside rc::check.
inline int any_below(int limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit));
}

inline const Amounts kSmallPool{{kGpu, 3}, {kCpuSlots, 4}, {kMemoryMb, 100}};

inline Amounts any_need() {
  Amounts need;
  for (const auto& [resource, capacity] : kSmallPool)
    if (any_below(3) > 0) need[resource] = any_below(static_cast<int>(capacity) + 1);
  return need;
}

// It fits kSmallPool. Some tasks take no time, and parents are declared after their children.
inline Dag any_dag() {
  std::vector<DagNode> nodes(any_below(30));
  const int size = static_cast<int>(nodes.size());
  for (int i = 0; i < size; ++i) {
    nodes[i] = {std::to_string(i), {}, {any_need()}, Seconds(any_below(8) * 0.7)};
    for (int edges = any_below(3); edges > 0 && i + 1 < size; --edges)
      nodes[i].depends_on.push_back(std::to_string(i + 1 + any_below(size - i - 1)));
  }
  return dag_of(std::move(nodes));
}

}  // namespace tidemark::test
