// tidemark-pools: `agent pool`, and the errands on which the daemon sends a child.
#include <csignal>

#include "programs/pools/commands.h"
#include "ui/cli/program.h"

namespace tidemark {
namespace {

Result<int> serve_pools(std::span<char*> arguments) {
  std::ignore = std::signal(SIGCHLD, SIG_DFL);  // If ignored, a failed query would look sound.
  const std::string_view verb = arguments.size() > 1 ? arguments[1] : "";
  if (verb == "pool") return pool_command(arguments.subspan(1));
  if (verb == "errand") return run_errand();
  return fail("this program is started by 'agent'; see 'agent pool --help'");
}

}  // namespace
}  // namespace tidemark

int main(int count, char** arguments) {
  return tidemark::run_program(tidemark::serve_pools, count, arguments);
}
