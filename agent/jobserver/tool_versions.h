#pragma once

#include "process/spawn.h"

namespace tidemark {

// By its arguments. A spawn returns before the kernel has given the process its new name.
bool is_ninja(const Command& command);

// Fails if the command is a ninja that would ignore a jobserver, and so the budget.
Status refuse_old_ninja(const Command& command);

}  // namespace tidemark
