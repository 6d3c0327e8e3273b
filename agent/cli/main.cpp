#include <fcntl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "process/spawn.h"

namespace {

// Keeps our own files off the numbers of closed standard streams. The command finds them closed,
// and a write to one still fails.
void reserve_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd)
    if (fcntl(fd, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
}

}  // namespace

int main(int count, char** arguments) {
  reserve_standard_descriptors();
  const auto status = tidemark::dispatch({arguments, static_cast<std::size_t>(count)});
  if (!status) tidemark::complain(status.error().message);
  return status.value_or(tidemark::kOwnErrorStatus);
}
