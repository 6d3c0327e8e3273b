#include "exec/attach.h"

#include <unistd.h>

#include "programs/agent/commands.h"

namespace tidemark {

Result<int> attach_command(const AttachOptions& options) {
  if (options.pid == 0 && options.cgroup.empty()) return fail("name a PID, or --cgroup PATH");
  const AttachTarget target = TRY(options.pid != 0 ? AttachTarget::process(options.pid)
                                                   : AttachTarget::cgroup(options.cgroup));
  const auto caller = TRY(sudo_caller());
  Outputs outputs = TRY(Outputs::open(options.output, STDOUT_FILENO, caller));
  Measurement measurement = TRY(Measurement::open(options));
  TRY(outputs.clear());
  const RunRecord record =
      TRY(target.measure(measurement.meter, options.longest, options.redactor()));
  TRY(outputs.write(record));
  return 0;
}

}  // namespace tidemark
