#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <tracker.skel.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "measure/ebpf/program_loader.h"
#include "measure/ebpf/tracker.h"
#include "measure/proc/procfs.h"
#include "tidemark/bpf_records.h"

namespace tidemark {
namespace {

int log_libbpf(libbpf_print_level /*level*/, const char* format, va_list arguments) {
  char* line = nullptr;
  if (!debug_log_enabled() || vasprintf(&line, format, arguments) < 0) return 0;
  log_debug(trim(std::unique_ptr<char, decltype(&free)>(line, free).get()));
  return 0;
}

void choose_hooks(tracker_bpf& object, const KernelTypes& kernel, const SourceOptions& options) {
  const auto load_if_present = [&](bpf_program* program, bool wanted) {
    wanted &= kernel.attach_ids.contains(bpf_program__section_name(program));
    bpf_program__set_autoload(program, wanted);
    return wanted;
  };
  const auto& programs = object.progs;
  const bool has_tracepoint = load_if_present(programs.on_memcg, true);
  load_if_present(programs.on_memcg_call, !has_tracepoint);
  const bool huge_pages = host_has_huge_pages();
  const bool sees_locks = load_if_present(programs.on_mmap_lock, huge_pages);
  load_if_present(programs.on_huge_unmap, huge_pages && !sees_locks);
  load_if_present(programs.on_cached_switch, kernel.has_thread_rss_caches);
  bpf_program__set_autoload(programs.adopt, options.adopting);
}

bool is_for_cron(std::string_view name) { return name.starts_with("cron_"); }

// Before Linux 5.13, an fentry program that has been detached is spent.
bool attaches_only_once(const bpf_program* program) {
  utsname kernel{};
  uname(&kernel);
  return std::string_view(bpf_program__section_name(program)).starts_with("fentry/") &&
         strverscmp(kernel.release, "5.13") < 0;
}

void leave_out_cron(tracker_bpf& object) {
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object.obj) {
    if (is_for_cron(bpf_program__name(program))) bpf_program__set_autoload(program, false);
  }
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, object.obj) {
    if (is_for_cron(bpf_map__name(map))) bpf_map__set_autocreate(map, false);
  }
}

void size_maps(tracker_bpf& object, __u32 cpus, unsigned trees) {
  const auto& maps = object.maps;
  const __u32 slots = cpus * TM_RSS_COUNTERS * static_cast<__u32>(sizeof(__s16));
  for (bpf_map* map : {maps.spaces, maps.blank_space})
    bpf_map__set_value_size(map, bpf_map__value_size(map) + slots);
  bpf_map__set_max_entries(maps.trees, trees);
  bpf_map__set_max_entries(maps.spawners, trees);
  bpf_map__set_max_entries(maps.peaks, trees * cpus);
}

Status describe_host(tracker_bpf& object) {
  struct stat pid_namespace{};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0) return fail_errno("cannot read /proc/self");
  const int cpus = libbpf_num_possible_cpus();
  if (cpus <= 0) return fail_errno("cannot count the CPUs");
  object.rodata->cpu_count = cpus;
  object.rodata->page_shift = std::countr_zero(page_size());
  object.rodata->agent_pid_namespace = static_cast<__u32>(pid_namespace.st_ino);
  return {};
}

}  // namespace

Result<LoadedObject> LoadedObject::load(const SourceOptions& options) {
  libbpf_set_print(log_libbpf);
  KernelTypes kernel;
  ProgramLoader loader(kernel);
  // The object says which types to extract, but libbpf wants their path when it is opened.
  const Fd placeholder = TRY(open_file("/dev/null", O_RDONLY));
  const std::string types_path = path_of(placeholder);
  const bpf_object_open_opts open_options{.sz = sizeof open_options,
                                          .btf_custom_path = types_path.c_str()};
  const std::unique_ptr<tracker_bpf, decltype(&tracker_bpf__destroy)> object(
      tracker_bpf__open_opts(&open_options), tracker_bpf__destroy);
  if (!object) return fail_errno("cannot open the BPF object");
  kernel = TRY(KernelTypes::for_object(object->obj));
  dup3(kernel.extract.get(), placeholder.get(), O_CLOEXEC);

  TRY(describe_host(*object));
  choose_hooks(*object, kernel, options);
  if (!options.cron) leave_out_cron(*object);
  size_maps(*object, object->rodata->cpu_count, options.trees);
  LoadedPrograms programs = TRY(loader.load(object->skeleton));

  LoadedObject loaded{.counters = kernel.counters};
  for (auto& [program, fd] : programs) {
    const std::string name = bpf_program__name(program);
    loaded.parts[name] = std::move(fd);
    if (attaches_only_once(program))
      loaded.lasting_hooks.push_back(name);
    else if (kernel.attach_ids.contains(bpf_program__section_name(program)))
      (is_for_cron(name) ? loaded.cron_hooks : loaded.hooks).push_back(name);
  }
  const bpf_map* map = nullptr;
  bpf_object__for_each_map(map, object->obj) {
    if (!bpf_map__autocreate(map)) continue;
    loaded.parts[map == object->maps.bss ? kGlobals : bpf_map__name(map)] =
        Fd(fcntl(bpf_map__fd(map), F_DUPFD_CLOEXEC, 0));
  }
  return loaded;
}

}  // namespace tidemark
