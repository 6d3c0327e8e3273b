#pragma once

#include "process/spawn.h"

namespace tidemark {

// Fails if the command is a ninja that would ignore a jobserver, and so the budget.
Status refuse_old_ninja(const Command& command);

}  // namespace tidemark
