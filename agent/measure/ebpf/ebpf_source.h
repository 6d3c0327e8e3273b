#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "measure/tree/source.h"

namespace tidemark {

// Its error gives the cause and the remedy.
Result<std::unique_ptr<Source>> open_ebpf_source(const SourceOptions& options);

// Goes on with a tree whose lender is gone. Its totals stay exact;
// its lists of processes are lost.
Result<std::unique_ptr<Tree>> inherit_ebpf_tree(const Loan& loan);

// What the eBPF source needs of a host, in words for the user.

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
