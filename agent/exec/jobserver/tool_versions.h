#pragma once

#include "exec/spawn.h"

namespace tidemark {

// By its arguments. A spawn returns before the kernel has given the process its new name.
bool is_ninja(const Command& command);

// Fails if the command is a ninja that would ignore a jobserver, and so the budget.
Status refuse_old_ninja(const Command& command);

// Whether make is 4.4 or later: the command, if that is make, or else the one on the PATH.
bool make_knows_fifo(const Command& command);

}  // namespace tidemark
