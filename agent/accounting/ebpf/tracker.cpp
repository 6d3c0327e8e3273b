#include "accounting/ebpf/tracker.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <tracker.skel.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "accounting/proc/procfs.h"
#include "base/log.h"
#include "base/text.h"

namespace tidemark {
namespace {

int log_libbpf(libbpf_print_level /*level*/, const char* format, va_list arguments) {
  char* line = nullptr;
  if (!debug_log_enabled() || vasprintf(&line, format, arguments) < 0) return 0;
  log_debug(trim(std::unique_ptr<char, decltype(&free)>(line, free).get()));
  return 0;
}

// Runs a program that is attached to nothing, and gives what it returns.
Result<__u32> call(const Fd& program, std::initializer_list<__u64> arguments) {
  bpf_test_run_opts run{.sz = sizeof run,
                        .ctx_in = arguments.begin(),
                        .ctx_size_in = static_cast<__u32>(arguments.size() * sizeof(__u64))};
  if (bpf_prog_test_run_opts(program.get(), &run) != 0) return fail_errno("cannot look at a task");
  return run.retval;
}

}  // namespace

void Tracker::Closer::operator()(tracker_bpf* object) const { tracker_bpf__destroy(object); }
void Tracker::Closer::operator()(ring_buffer* ring) const { ring_buffer__free(ring); }
void Tracker::Unmapper::operator()(void* address) const { munmap(address, bytes); }

Result<std::unique_ptr<Tracker>> Tracker::load(const SourceOptions& options) {
  libbpf_set_print(log_libbpf);
  std::unique_ptr<Tracker> tracker(new Tracker);
  TRY(tracker->open(options));
  const auto& maps = tracker->object_->maps;
  tracker->trees_ = TRY(tracker->map_array<tm_tree>(bpf_map__fd(maps.trees), options.trees));
  tracker->peaks_ =
      TRY(tracker->map_array<tm_peaks>(bpf_map__fd(maps.peaks), options.trees * tracker->cpus_));
  tracker->handlers_.resize(options.trees);
  TRY(tracker->attach());
  return tracker;
}

Status Tracker::open(const SourceOptions& options) {
  ProgramLoader loader(kernel_);
  // The object says which types to extract, but libbpf wants their path when it is opened.
  Fd placeholder = TRY(open_file("/dev/null", O_RDONLY));
  const std::string types_path = path_of(placeholder);
  const bpf_object_open_opts open_options{.sz = sizeof open_options,
                                          .btf_custom_path = types_path.c_str()};
  object_.reset(tracker_bpf__open_opts(&open_options));
  if (!object_) return fail_errno("cannot open the BPF object");
  kernel_ = TRY(KernelTypes::for_object(object_->obj));
  dup3(kernel_.extract.get(), placeholder.get(), O_CLOEXEC);

  struct stat pid_namespace{};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0) return fail_errno("cannot read /proc/self");
  const int cpus = libbpf_num_possible_cpus();
  if (cpus <= 0) return fail_errno("cannot count the CPUs");
  cpus_ = cpus;
  object_->rodata->cpu_count = cpus;
  object_->rodata->page_shift = std::countr_zero(page_size());
  object_->rodata->agent_pid_namespace = static_cast<__u32>(pid_namespace.st_ino);
  choose_hooks(options);
  size_maps(options.trees);
  programs_ = TRY(loader.load(object_->skeleton));
  return {};
}

void Tracker::choose_hooks(const SourceOptions& options) {
  const auto load_if_present = [this](bpf_program* program, bool wanted) {
    wanted &= kernel_.attach_ids.contains(bpf_program__section_name(program));
    bpf_program__set_autoload(program, wanted);
    return wanted;
  };
  const auto& programs = object_->progs;
  const bool has_tracepoint = load_if_present(programs.on_memcg, true);
  load_if_present(programs.on_memcg_call, !has_tracepoint);
  const bool huge_pages = host_has_huge_pages();
  const bool sees_locks = load_if_present(programs.on_mmap_lock, huge_pages);
  load_if_present(programs.on_huge_unmap, huge_pages && !sees_locks);
  load_if_present(programs.on_cached_switch, kernel_.has_thread_rss_caches);
  bpf_program__set_autoload(programs.adopt, options.adopting);
}

void Tracker::size_maps(unsigned trees) {
  const auto& maps = object_->maps;
  const auto cpus = static_cast<__u32>(cpus_);
  const __u32 slots = cpus * TM_RSS_COUNTERS * static_cast<__u32>(sizeof(__s16));
  for (bpf_map* map : {maps.spaces, maps.blank_space})
    bpf_map__set_value_size(map, bpf_map__value_size(map) + slots);
  bpf_map__set_max_entries(maps.trees, trees);
  bpf_map__set_max_entries(maps.spawners, trees);
  bpf_map__set_max_entries(maps.peaks, trees * cpus);
}

template <typename Record>
Result<std::span<Record>> Tracker::map_array(int fd, std::size_t count) {
  const std::size_t bytes = count * sizeof(Record);
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (address == MAP_FAILED) return fail_errno("cannot map the totals");
  mappings_.emplace_back(address, Unmapper{bytes});
  return std::span(static_cast<Record*>(address), count);
}

Status Tracker::attach() {
  // A kernel that refuses this must do so now, and not during a run.
  TRY(call(programs_.at(object_->progs.inspect), {0}));
  for (const auto& [program, fd] : programs_) {
    const char* section = bpf_program__section_name(program);
    if (kernel_.attach_ids.contains(section) &&
        !links_.emplace_back(bpf_raw_tracepoint_open(nullptr, fd.get())))
      return fail_errno("cannot attach {}", section);
  }
  return {};
}

Result<__u32> Tracker::open_tree(__s64 memory_limit, EventHandler handler) {
  const auto unused = std::ranges::find(trees_, 0U, &tm_tree::handle);
  if (unused == trees_.end()) return fail("{} trees are open already", trees_.size());
  const auto index = static_cast<__u32>(unused - trees_.begin());
  generation_ = generation_ % (~0U >> TM_INDEX_BITS) + 1;
  const __u32 handle = generation_ << TM_INDEX_BITS | index;
  std::ranges::fill(peaks(handle), tm_peaks{});
  *unused = {.handle = handle, .memory_limit = memory_limit};
  handlers_[index] = std::move(handler);
  return handle;
}

void Tracker::close_tree(__u32 handle) {
  tree(handle).handle = 0;
  handlers_[handle & TM_INDEX_MASK] = nullptr;
}

Status Tracker::arm(pid_t tid, __u32 handle) {
  ++object_->bss->spawner_count;
  if (bpf_map_update_elem(bpf_map__fd(object_->maps.spawners), &tid, &handle, BPF_ANY) != 0)
    return fail_errno("cannot follow the command");
  return {};
}

void Tracker::disarm(pid_t tid) {
  bpf_map_delete_elem(bpf_map__fd(object_->maps.spawners), &tid);
  --object_->bss->spawner_count;
}

Result<bool> Tracker::adopt(const Fd& thread, __u32 handle, Bytes held_pages) {
  return TRY(call(programs_.at(object_->progs.adopt),
                  {static_cast<__u64>(thread.get()), handle, held_pages})) != 0;
}

Result<std::vector<tm_live_task>> Tracker::live_tasks(__u32 handle) const {
  constexpr __u32 kBatch = 512;
  std::vector<__u64> addresses(kBatch);
  std::vector<tm_member> members(kBatch);
  std::vector<tm_live_task> tasks;
  __u32 bucket = 0;
  for (int outcome = 0; outcome != -ENOENT;) {
    __u32 count = kBatch;
    outcome = bpf_map_lookup_batch(bpf_map__fd(object_->maps.members), &bucket, &bucket,
                                   addresses.data(), members.data(), &count, nullptr);
    if (outcome != 0 && outcome != -ENOENT) return fail_errno("cannot list the tasks");
    for (__u32 i = 0; i < count; ++i)
      if (std::ranges::count(members[i].trees.handles, handle) > 0 &&
          TRY(call(programs_.at(object_->progs.inspect), {addresses[i]})) == members[i].pid)
        tasks.push_back(std::exchange(object_->bss->inspected, {}));
  }
  return tasks;
}

// The ring is mapped on first use, after the spawn: a forked child would count it in ru_maxrss.
int Tracker::events_fd() {
  const auto on_record = [](void* self, void* record, std::size_t bytes) {
    static_cast<Tracker*>(self)->deliver(*static_cast<const tm_event*>(record), bytes);
    return 0;
  };
  if (!ring_)
    ring_.reset(ring_buffer__new(bpf_map__fd(object_->maps.events), on_record, this, nullptr));
  return ring_ ? bpf_map__fd(object_->maps.events) : -1;
}

void Tracker::deliver_events() {
  if (events_fd() >= 0) ring_buffer__consume(ring_.get());
}

void Tracker::deliver(const tm_event& event, std::size_t bytes) const {
  for (const __u32 handle : event.trees.handles)
    if (handle != 0 && tree(handle).handle == handle)
      handlers_[handle & TM_INDEX_MASK](event, bytes);
}

// The other hooks run with preemption off. They are skipped only within an interrupt that
// interrupts them, and no event that we use fires there.
Count Tracker::skipped_runs() const {
  Count skipped = 0;
  for (const bpf_program* hook : {object_->progs.on_rss, object_->progs.on_exec}) {
    bpf_prog_info info{};
    __u32 size = sizeof info;
    if (bpf_obj_get_info_by_fd(programs_.at(hook).get(), &info, &size) == 0)
      skipped += info.recursion_misses;
  }
  return skipped;
}

bool Tracker::memcg_hook_fires() const { return object_->bss->memcg_fires != 0; }

}  // namespace tidemark
