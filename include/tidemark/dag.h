// Tasks, what they need and what they wait for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tidemark/resources.h"

namespace tidemark {

// Tasks are numbered from 0 in the order in which they were added.
using TaskIndex = std::uint32_t;

inline constexpr Seconds kDefaultCost{1};

struct DagNode {
  std::string id;
  std::vector<std::string> depends_on;
  Requirements needs;
  Seconds cost = kDefaultCost;  // How long it is expected to run.
};

// A graph that is known to be sound. It never changes.
class Dag {
 public:
  // Refuses an empty, repeated or unknown id, a negative amount or cost, and a cycle.
  static Checked<Dag> from(std::vector<DagNode> nodes);

  // Refuses a need that such a pool can never meet.
  [[nodiscard]] Checked<void> check_against(const Amounts& capacities) const;

  [[nodiscard]] TaskIndex size() const { return static_cast<TaskIndex>(tasks_.size()); }
  [[nodiscard]] std::optional<TaskIndex> find(const std::string& id) const;
  [[nodiscard]] const std::string& id(TaskIndex task) const { return tasks_[task].id; }
  [[nodiscard]] const Amounts& needs(TaskIndex task) const { return tasks_[task].needs; }
  [[nodiscard]] Seconds cost(TaskIndex task) const { return tasks_[task].cost; }
  // The cost of the longest path from the start of this task to the end of the graph.
  [[nodiscard]] Seconds bottom_level(TaskIndex task) const { return tasks_[task].bottom_level; }
  // Both are sorted, and hold no task twice.
  [[nodiscard]] std::span<const TaskIndex> parents(TaskIndex task) const {
    return tasks_[task].parents;
  }
  [[nodiscard]] std::span<const TaskIndex> children(TaskIndex task) const {
    return tasks_[task].children;
  }
  // Every task, each after its parents.
  [[nodiscard]] std::span<const TaskIndex> topological_order() const { return order_; }

 private:
  struct Vertex {
    std::string id;
    Amounts needs;
    Seconds cost{};
    Seconds bottom_level{};
    std::vector<TaskIndex> parents;
    std::vector<TaskIndex> children;
  };

  Checked<void> add(DagNode& node);
  Checked<void> link(TaskIndex task, std::span<const std::string> depends_on);
  Checked<void> sort();
  [[nodiscard]] std::string describe_cycle(std::span<const std::size_t> unmet) const;

  std::vector<Vertex> tasks_;
  std::vector<TaskIndex> order_;
  std::unordered_map<std::string, TaskIndex> by_id_;
};

// Nodes and edges may come in any order. All checks are made by build().
class DagBuilder {
 public:
  DagBuilder& add_node(std::string id, Requirements needs = {}, Seconds cost = kDefaultCost);
  // `to` starts only once `from` has succeeded.
  DagBuilder& add_edge(std::string from, std::string to);
  [[nodiscard]] Checked<Dag> build() const;

 private:
  std::vector<DagNode> nodes_;
  std::unordered_map<std::string, std::size_t> places_;
  std::vector<std::pair<std::string, std::string>> edges_;
};

}  // namespace tidemark
