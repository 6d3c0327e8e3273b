#pragma once

#include "measure/tree/source.h"

namespace tidemark {

// Its error gives the cause and the remedy.
Result<std::unique_ptr<Source>> open_ebpf_source(const SourceOptions& options);

// Goes on with a tree whose lender is gone. Its totals stay exact;
// its lists of processes are lost.
Result<std::unique_ptr<Tree>> inherit_ebpf_tree(const Loan& loan);

}  // namespace tidemark
