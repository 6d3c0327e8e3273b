#pragma once

#include "accounting/meter.h"
#include "process/group_witness.h"
#include "process/limits.h"
#include "process/spawn.h"

namespace tidemark {

struct WrapOptions {
  Command command;
  Limits limits;
  bool wait_tree = false;  // For survivors too.
};

struct WrappedRun {
  RunRecord record;
  rusage usage{};  // As wait4 gave it.
};

// Runs a command as if this process were not there, and returns when it ends. With no `meter`
// nothing is measured and no limit is kept. `witness` comes from the caller because it is a fork,
// which is cheapest and holds least before a source is open.
Result<WrappedRun> wrap(WrapOptions options, Meter* meter, GroupWitness& witness);

// The status that a shell would give for this run.
int exit_status(const RunRecord& record);

}  // namespace tidemark
