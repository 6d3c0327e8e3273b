#pragma once

#include <set>

namespace tidemark {

// Hands out the lowest number that is free.
class UnitNumbers {
 public:
  int take() {
    return returned_.empty() ? unused_++ : returned_.extract(returned_.begin()).value();
  }
  void give_back(int unit) { returned_.insert(unit); }

 private:
  std::set<int> returned_;
  int unused_ = 0;
};

}  // namespace tidemark
