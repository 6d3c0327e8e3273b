// Finding again, from another process, a command that was left running when its parent crashed.
#pragma once

#include "base/files.h"

namespace tidemark {

// Names a child for kill_stray(). The child must lead a process group, and not have been reaped.
std::string stray_handle(pid_t root);

// Kills that process with its descendants and its group, if it is still the same process.
// Gives a pidfd of it, unless it had ended.
Fd kill_stray(std::string_view handle);

}  // namespace tidemark
