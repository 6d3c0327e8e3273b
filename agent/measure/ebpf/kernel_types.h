#pragma once

#include <map>
#include <string>

#include "base/files.h"

struct bpf_object;
struct btf;

namespace tidemark {

inline constexpr const char* kKernelBtf = "/sys/kernel/btf/vmlinux";

// The counters of a task that a kernel can be built without.
struct KernelCounters {
  bool io = false;
  bool run_queue_wait = false;
};

// Whether an address space counts its pages in one of the two ways that bpf/kernel.h reads. CO-RE
// takes any struct for any other, so under a third the hooks would load, and read nonsense.
bool has_known_rss_counters(const btf* types);

// The little that our BPF object needs of the kernel's BTF. Parsing and searching all of it would
// take most of a start, so root keeps this extract in /run, for one boot and one object.
struct KernelTypes {
  Fd extract;                             // Raw BTF, for CO-RE.
  std::map<std::string, int> attach_ids;  // By section name, for the hooks that this kernel has.
  bool has_thread_rss_caches = false;
  KernelCounters counters;

  static Result<KernelTypes> for_object(const bpf_object* object);
};

}  // namespace tidemark
