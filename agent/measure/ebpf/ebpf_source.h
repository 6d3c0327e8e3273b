// The eBPF source, and what it needs of a host.
#pragma once

#include "measure/tree/source.h"

namespace tidemark {

// Something that eBPF needs of a host, in words for the user.
struct Requirement {
  std::string name;
  bool met = false;
  std::string finding;  // When it is not met: the cause, then the remedy.
};

// Checks the requirements that need nothing loaded. The hardest to remedy comes first.
std::vector<Requirement> ebpf_requirements();

// Loads and attaches the hooks. An error gives the cause and the remedy.
Result<std::unique_ptr<Source>> open_ebpf_source(const SourceOptions& options);

// Goes on with a tree whose lender is gone. The totals stay exact; the lists of processes are lost.
Result<std::unique_ptr<Tree>> inherit_ebpf_tree(const Loan& loan);

}  // namespace tidemark
