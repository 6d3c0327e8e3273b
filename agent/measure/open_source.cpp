#include "measure/tree/source.h"

#include "measure/ebpf/ebpf_source.h"
#include "measure/proc/proc_source.h"
#include "measure/tree/cron_lookout.h"

namespace tidemark {

Result<std::unique_ptr<CronLookout>> Source::watch_cron() {
  return fail("only eBPF can see what cron starts");
}

Result<std::unique_ptr<Source>> open_source(const SourceOptions& options) {
  if (options.choice == SourceChoice::proc)
    return open_proc_source("sampled from /proc, as asked; drop --source proc for exact figures");
  auto ebpf = open_ebpf_source(options);
  if (ebpf) return ebpf;
  const std::string why =
      options.daemon_refusal.empty() ? ebpf.error().message : options.daemon_refusal;
  if (options.choice == SourceChoice::ebpf) return fail("{}", why);
  return open_proc_source("sampled from /proc: " + why);
}

}  // namespace tidemark
