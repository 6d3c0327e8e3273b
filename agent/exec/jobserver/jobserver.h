// Serves tokens to the build tools in a tree for as long as its memory is foreseen to stay within a
// budget. A tool's first job needs no token, so a build always goes on.
#pragma once

#include "exec/wrapper.h"

namespace tidemark {

struct JobserverOptions {
  static constexpr std::size_t kMostSlots = 4096;

  std::optional<std::size_t> slots;  // By default the CPUs.
  std::optional<Bytes> budget;       // By default 90% of the memory that is free.
  std::optional<Bytes> job_memory;
  Bytes allowance = ~Bytes();  // A limit or a grant. The budget is at most 90% of it.
  bool make_knows_fifo = false;
};

// Sets MAKEFLAGS in our environment, for `command` to inherit. As a companion of that command, the
// jobserver puts what it did into the record.
Result<std::unique_ptr<Companion>> open_jobserver(const JobserverOptions& options, Tree& tree,
                                                  const Command& command);

}  // namespace tidemark
