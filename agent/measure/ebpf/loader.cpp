// Fits the embedded BPF object to this kernel and host, and loads it.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <tracker.skel.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <future>

#include "base/log.h"
#include "base/text.h"
#include "measure/ebpf/tracker.h"
#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

// A copy of all that the kernel needs to load one program, which a thread can keep.
struct Program {
  std::string name;
  bpf_prog_type type = BPF_PROG_TYPE_RAW_TRACEPOINT;
  std::vector<bpf_insn> code;
  std::vector<bpf_func_info> functions;
  std::vector<bpf_line_info> lines;  // Only the verifier's log has a use for them.
  bpf_prog_load_opts options{};
};

template <typename Item>
std::vector<Item> copy_of(const void* first, std::size_t count) {
  return {static_cast<const Item*>(first), static_cast<const Item*>(first) + count};
}

Result<Fd> load_program(Program program) {
  std::string log(debug_log_enabled() ? 1 << 24 : 0, '\0');
  bpf_prog_load_opts& options = program.options;
  options.func_info = program.functions.data();
  options.line_info = program.lines.data();
  options.line_info_cnt = static_cast<__u32>(program.lines.size());
  options.log_buf = log.empty() ? nullptr : log.data();  // It is filled only after a refusal.
  options.log_size = static_cast<__u32>(log.size());
  Fd fd(bpf_prog_load(program.type, program.name.c_str(), "Dual MIT/GPL", program.code.data(),
                      program.code.size(), &options));
  if (fd) return fd;
  auto refusal = fail_errno("the kernel refused the BPF program {}", program.name);
  log_debug(log.substr(0, log.find('\0')));
  return refusal;
}

using LoadedPrograms = std::map<const bpf_program*, Fd>;

// Loads a BPF object in a fraction of libbpf's own time, which would parse all of the kernel's BTF
// and then wait for the verifier one program at a time. libbpf still makes the maps and relocates
// the code, but each finished program is taken from it and loaded on a thread, with its hook's id
// from the extract. Make the loader before the object is opened, and one at a time.
class ProgramLoader {
 public:
  explicit ProgramLoader(const KernelTypes& kernel) : kernel_(kernel) {
    // The handlers are never unregistered: libbpf 1.1 frees its list twice if that is ever emptied.
    static bool registered = false;
    current_ = this;
    const libbpf_prog_handler_opts options{
        .sz = sizeof options,
        .prog_prepare_load_fn = [](bpf_program* program, bpf_prog_load_opts* load_options,
                                   long /*cookie*/) {
          return current_->take(program, *load_options);
        }};
    // To libbpf all are raw tracepoints, for which it needs none of the kernel's BTF.
    if (!std::exchange(registered, true))
      for (const char* section : {"tp_btf/", "fentry/", "raw_tp"})
        libbpf_register_prog_handler(section, BPF_PROG_TYPE_RAW_TRACEPOINT, {}, &options);
    // Before 5.11 maps count as locked memory. The command must inherit the limit as it was.
    getrlimit(RLIMIT_MEMLOCK, &memlock_);
    const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
    setrlimit(RLIMIT_MEMLOCK, &unlimited);
  }
  ProgramLoader(const ProgramLoader&) = delete;
  ProgramLoader& operator=(const ProgramLoader&) = delete;
  ~ProgramLoader() {
    current_ = nullptr;
    setrlimit(RLIMIT_MEMLOCK, &memlock_);
  }

  // The descriptors that libbpf holds afterwards are of stand-ins that do nothing.
  Result<LoadedPrograms> load(bpf_object_skeleton* skeleton) {
    if (bpf_object__load_skeleton(skeleton) != 0)
      return fail_errno("the kernel refused the BPF object");
    LoadedPrograms loaded;
    for (auto& [program, loading] : loading_) loaded[program] = TRY(loading.get());
    return loaded;
  }

 private:
  int take(bpf_program* program, bpf_prog_load_opts& options) {
    Program taken{
        .name = bpf_program__name(program),
        .code = copy_of<bpf_insn>(bpf_program__insns(program), bpf_program__insn_cnt(program)),
        .functions = copy_of<bpf_func_info>(options.func_info, options.func_info_cnt),
        .lines = copy_of<bpf_line_info>(options.line_info,
                                        debug_log_enabled() ? options.line_info_cnt : 0),
        .options = options};
    const std::string section = bpf_program__section_name(program);
    if (section != "raw_tp") {
      const auto id = kernel_.attach_ids.find(section);
      if (id == kernel_.attach_ids.end()) return -ESRCH;
      taken.type = BPF_PROG_TYPE_TRACING;
      taken.options.attach_btf_id = id->second;
      taken.options.expected_attach_type =
          section.starts_with("fentry/") ? BPF_TRACE_FENTRY : BPF_TRACE_RAW_TP;
    }
    // The load is deferred if no thread can be had.
    loading_[program] =
        std::async(std::launch::async | std::launch::deferred, load_program, std::move(taken));

    std::array<bpf_insn, 2> return_zero{
        {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
    options.func_info_cnt = options.line_info_cnt = 0;
    return bpf_program__set_insns(program, return_zero.data(), return_zero.size());
  }

  static inline ProgramLoader* current_ = nullptr;
  const KernelTypes& kernel_;
  std::map<const bpf_program*, std::future<Result<Fd>>> loading_;
  rlimit memlock_{};
};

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
