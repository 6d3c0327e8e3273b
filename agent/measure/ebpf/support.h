// What the eBPF source needs of a host, in words for the user.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace tidemark {

struct Requirement {
  std::string name;
  bool met = false;
  std::string finding;  // When it is not met: the cause, then the remedy.
};

// Those that can be checked without loading anything, the hardest to remedy first.
std::vector<Requirement> ebpf_requirements();

// The cause and the remedy, for a load that failed although those were met.
std::string explain_load_failure(const Error& error);

}  // namespace tidemark
