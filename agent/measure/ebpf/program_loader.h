#pragma once

#include <sys/resource.h>

#include <future>
#include <map>

#include "base/files.h"
#include "measure/ebpf/kernel_types.h"

struct bpf_object_skeleton;
struct bpf_prog_load_opts;
struct bpf_program;

namespace tidemark {

using LoadedPrograms = std::map<const bpf_program*, Fd>;

// Loads a BPF object in a fraction of libbpf's own time, which would parse all of the kernel's BTF
// and then wait for the verifier one program at a time. libbpf still makes the maps and relocates
// the code, but each finished program is taken from it and loaded on a thread, with its hook's id
// from the extract. Make the loader before the object is opened, and one at a time.
class ProgramLoader {
 public:
  explicit ProgramLoader(const KernelTypes& kernel);
  ProgramLoader(const ProgramLoader&) = delete;
  ProgramLoader& operator=(const ProgramLoader&) = delete;
  ~ProgramLoader();

  // The descriptors that libbpf holds afterwards are of stand-ins that do nothing.
  Result<LoadedPrograms> load(bpf_object_skeleton* skeleton);

 private:
  int take(bpf_program* program, bpf_prog_load_opts& options);

  const KernelTypes& kernel_;
  std::map<const bpf_program*, std::future<Result<Fd>>> loading_;
  rlimit memlock_{};
};

}  // namespace tidemark
