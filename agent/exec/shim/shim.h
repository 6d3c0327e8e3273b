// The small process that the daemon starts for each run. It holds the run's output, exit status and
// accounting, so that the run does not depend on the daemon staying alive.
#pragma once

#include "base/result.h"

namespace tidemark {

// Reads ShimOrders from stdin. SIGTERM cancels the run. The daemon also passes:
//   descriptor 3  the run's file in the spool, locked. A reporter's shim has its receipt there
//                 instead, and writes to it if the command succeeds.
//   descriptor 4  a pipe for the byte that starts the command. If the pipe ends first, the shim
//                 gives up, unless the spool names it as begun.
Result<int> shim_main();

}  // namespace tidemark
