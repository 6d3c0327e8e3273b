// Finds the first waiter that fits, without looking at those that do not.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "tidemark/resources.h"

namespace tidemark {

// An amount for each resource, in an order that its users agree on.
using AmountRow = std::vector<Amount>;

bool fits_in(const AmountRow& need, const AmountRow& room);

// A treap sorted by need, in which each node knows the first waiter and the least need below it.
// Waiters that differ only in the last resource form a range, of which a prefix fits. So a search
// costs O(log n) for each mix of the other resources at worst: put the finest-grained one last.
class WaitList {
 public:
  struct Place {
    std::uint64_t rank = 0;
    std::uint64_t arrival = 0;
    auto operator<=>(const Place&) const = default;
  };
  struct Entry {
    AmountRow need;
    Place place;
    std::uint64_t ticket = 0;
    auto operator<=>(const Entry&) const = default;
  };

  // The entry must stay where it is, unchanged, until it is erased.
  void insert(const Entry& entry);
  void erase(const Entry& entry);

  // Both are null when there is none.
  [[nodiscard]] const Entry* first() const { return root_ ? root_->first : nullptr; }
  [[nodiscard]] const Entry* first_that_fits(const AmountRow& room) const;

 private:
  struct Node;
  using Tree = std::unique_ptr<Node>;
  struct Node {
    const Entry* entry = nullptr;
    std::uint64_t height = 0;
    const Entry* first = nullptr;
    AmountRow least;
    Tree left;
    Tree right;

    void summarise();
  };

  static void insert(Tree& tree, Tree node);
  static void erase(Tree& tree, const Entry& entry);
  static void split(Tree tree, const Entry& at, Tree& below, Tree& above);
  static Tree join(Tree below, Tree above);
  static const Entry* search(const Tree& tree, const AmountRow& room, const Entry* best);

  Tree root_;
  std::minstd_rand heights_;
};

}  // namespace tidemark
