#include "wait_list.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace tidemark {

bool fits_in(const AmountRow& need, const AmountRow& room) {
  return std::ranges::equal(need, room, std::less_equal());
}

void WaitList::Node::summarise() {
  first = entry;
  least = entry->need;
  for (const Node* child : {left.get(), right.get()}) {
    if (child == nullptr) continue;
    if (child->first->place < first->place) first = child->first;
    for (std::size_t i = 0; i < least.size(); ++i) least[i] = std::min(least[i], child->least[i]);
  }
}

void WaitList::insert(const Entry& entry) {
  insert(root_, std::make_unique<Node>(Node{.entry = &entry, .height = heights_()}));
}

void WaitList::erase(const Entry& entry) { erase(root_, entry); }

const WaitList::Entry* WaitList::first_that_fits(const AmountRow& room) const {
  return search(root_, room, nullptr);
}

// NOLINTBEGIN(misc-no-recursion): a treap is O(log n) deep.
void WaitList::insert(Tree& tree, Tree node) {
  if (tree && tree->height >= node->height) {
    Tree& side = *node->entry < *tree->entry ? tree->left : tree->right;
    insert(side, std::move(node));
  } else {
    split(std::move(tree), *node->entry, node->left, node->right);
    tree = std::move(node);
  }
  tree->summarise();
}

void WaitList::erase(Tree& tree, const Entry& entry) {
  if (tree->entry == &entry) {
    tree = join(std::move(tree->left), std::move(tree->right));
    return;
  }
  erase(entry < *tree->entry ? tree->left : tree->right, entry);
  tree->summarise();
}

void WaitList::split(Tree tree, const Entry& at, Tree& below, Tree& above) {
  if (!tree) return;
  if (*tree->entry < at) {
    split(std::move(tree->right), at, tree->right, above);
    tree->summarise();
    below = std::move(tree);
  } else {
    split(std::move(tree->left), at, below, tree->left);
    tree->summarise();
    above = std::move(tree);
  }
}

WaitList::Tree WaitList::join(Tree below, Tree above) {
  if (!below) return above;
  if (!above) return below;
  if (below->height > above->height) {
    below->right = join(std::move(below->right), std::move(above));
    below->summarise();
    return below;
  }
  above->left = join(std::move(below), std::move(above->left));
  above->summarise();
  return above;
}

const WaitList::Entry* WaitList::search(const Tree& tree, const AmountRow& room,
                                        const Entry* best) {
  const auto improves = [&](const Entry* entry) {
    return best == nullptr || entry->place < best->place;
  };
  if (!tree || !improves(tree->first) || !fits_in(tree->least, room)) return best;
  if (fits_in(tree->first->need, room)) return tree->first;
  if (improves(tree->entry) && fits_in(tree->entry->need, room)) best = tree->entry;
  return search(tree->right, room, search(tree->left, room, best));
}
// NOLINTEND(misc-no-recursion)

}  // namespace tidemark
