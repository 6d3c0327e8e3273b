// Finding again, from another process, a task that a runner left running when it crashed.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace tidemark {

// For a child that has not been waited for, and leads a process group.
std::string stray_handle(pid_t root);

// Kills that process with its descendants and its group, if it is still the same process.
void kill_stray(std::string_view handle);

}  // namespace tidemark
