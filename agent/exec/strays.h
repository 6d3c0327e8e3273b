// Finding again, from another process, a command that was left running when its parent crashed.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/files.h"

namespace tidemark {

// For a child that has not been waited for, and leads a process group.
std::string stray_handle(pid_t root);

// Kills that process with its descendants and its group, if it is still the same process.
// Gives a pidfd of it, unless it had ended.
Fd kill_stray(std::string_view handle);

}  // namespace tidemark
