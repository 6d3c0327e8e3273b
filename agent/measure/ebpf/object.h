#pragma once

#include <map>
#include <string>
#include <vector>

#include "measure/ebpf/kernel_types.h"
#include "measure/tree/source.h"

namespace tidemark {

// The embedded BPF object, fitted to this kernel and loaded, but attached to nothing.
struct LoadedObject {
  std::map<std::string, Fd> parts;         // Maps and programs, by their names in bpf/.
  std::vector<std::string> hooks;          // The programs that are meant to be attached.
  std::vector<std::string> cron_hooks;     // Those that only a CronLookout attaches.
  std::vector<std::string> lasting_hooks;  // They cannot be attached a second time.
  KernelCounters counters;

  // The map that holds the programs' global variables.
  static constexpr const char* kGlobals = "globals";

  static Result<LoadedObject> load(const SourceOptions& options);
};

}  // namespace tidemark
