#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <span>

#include "exec/spawn.h"
#include "ui/cli/output.h"

namespace tidemark {

// What each program's main does. Whatever goes wrong becomes one line and the status 125.
inline int run_program(Result<int> (*body)(std::span<char*>), int count, char** arguments) {
  // This keeps our own files off the numbers of closed standard streams. A command finds them
  // closed, and a write to one still fails.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd)
    if (fcntl(fd, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  try {
    const auto status = body({arguments, static_cast<std::size_t>(count)});
    if (status) return *status;
    complain(status.error().message);
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return kOwnErrorStatus;
}

}  // namespace tidemark
