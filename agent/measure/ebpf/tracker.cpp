#include "measure/ebpf/tracker.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <tracker.skel.h>

#include <algorithm>

namespace tidemark {

struct Tracker::Globals : tracker_bpf::tracker_bpf__bss {};

namespace {

// The earliest time that a file can be stamped with from now on.
__s64 file_time() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME_COARSE, &time);
  return time.tv_sec * std::nano::den + time.tv_nsec;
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

Result<std::shared_ptr<Tracker>> Tracker::load(const SourceOptions& options) {
  auto object = TRY(LoadedObject::load(options));
  auto tracker = std::make_shared<Tracker>(std::move(object));
  TRY(tracker->map_totals());
  // A kernel that refuses to run or attach a program must do so here, and not during a run.
  TRY(call(tracker->part("inspect"), {0, 0}));
  tracker->lasting_links_ = TRY(tracker->attach(tracker->object_.lasting_hooks));
  tracker->links_ = TRY(tracker->attach(tracker->object_.hooks));
  return tracker;
}

Loan Tracker::lend() const {
  Loan loan{.numbers = {{"io", counters().io}, {"run_queue_wait", counters().run_queue_wait}}};
  for (const char* name :
       {"trees", "peaks", "members", LoadedObject::kGlobals, "inspect", "on_rss", "on_exec"})
    loan.descriptors[name] = part(name).get();
  // Whoever holds these keeps the hooks attached.
  for (const auto* links : {&lasting_links_, &links_})
    for (const Fd& link : *links) loan.descriptors[fmt::format("link {}", link.get())] = link.get();
  return loan;
}

Result<std::shared_ptr<Tracker>> Tracker::inherit(const Loan& loan) {
  LoadedObject object{
      .counters = {loan.numbers.at("io") != 0, loan.numbers.at("run_queue_wait") != 0}};
  for (const auto& [name, fd] : loan.descriptors)
    object.parts[name] = Fd(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  auto tracker = std::make_shared<Tracker>(std::move(object));
  TRY(tracker->map_totals());
  return tracker;
}

template <typename Record>
Result<std::span<Record>> Tracker::map_array(const char* name) {
  bpf_map_info info{};
  __u32 size = sizeof info;
  bpf_obj_get_info_by_fd(part(name).get(), &info, &size);
  if (info.max_entries > 1 && info.value_size != sizeof(Record))
    return fail("the daemon is of another version");
  const std::size_t bytes = info.max_entries * sizeof(Record);
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, part(name).get(), 0);
  if (address == MAP_FAILED) return fail_errno("cannot map the totals");
  mappings_.emplace_back(address, [bytes](void* mapped) { munmap(mapped, bytes); });
  return std::span(static_cast<Record*>(address), info.max_entries);
}

Status Tracker::map_totals() {
  trees_ = TRY(map_array<tm_tree>("trees"));
  peaks_ = TRY(map_array<tm_peaks>("peaks"));
  globals_ = TRY(map_array<Globals>(LoadedObject::kGlobals)).data();
  handlers_.resize(trees_.size());
  return {};
}

Result<std::vector<Fd>> Tracker::attach(const std::vector<std::string>& hooks) const {
  std::vector<Fd> links;
  for (const std::string& hook : hooks)
    if (!links.emplace_back(bpf_raw_tracepoint_open(nullptr, part(hook).get())))
      return fail_errno("cannot attach {}", hook);
  return links;
}

Result<std::vector<Fd>> Tracker::attach_cron_hooks() {
  if (object_.cron_hooks.empty()) return fail("the hooks for cron were not loaded");
  detach();
  cron_hooks_come_first_ = links_.empty();
  return attach(object_.cron_hooks);
}

// Survivors of closed trees will die unseen, and their addresses will be reused.
void Tracker::detach() {
  if (open_trees_ > 0 || links_.empty()) return;
  links_.clear();
  cron_hooks_come_first_ = true;
  for (const char* name : {"members", "spaces", "families"}) {
    const int map = part(name).get();
    std::vector<__u64> keys;
    for (__u64 key = 0; bpf_map_get_next_key(map, &key, &key) == 0;) keys.push_back(key);
    for (const __u64& key : keys) bpf_map_delete_elem(map, &key);
  }
  globals_->forked_spaces = 0;
  std::ranges::fill(globals_->account_tasks, 0);
  deliver_events();
}

Result<__u32> Tracker::open_tree(__s64 memory_limit, uid_t owner) {
  // Slots are used in turn, so that a hook still at work on a closed tree cannot touch the next.
  for (std::size_t tried = 0; trees_[next_index_].handle != 0; ++tried) {
    if (tried == trees_.size()) return fail("{} trees are open already", trees_.size());
    next_index_ = (next_index_ + 1) % trees_.size();
  }
  if (links_.empty()) links_ = TRY(attach(object_.hooks));
  generation_ = generation_ % (~0U >> TM_INDEX_BITS) + 1;
  const __u32 handle = generation_ << TM_INDEX_BITS | static_cast<__u32>(next_index_);
  next_index_ = (next_index_ + 1) % trees_.size();
  std::ranges::fill(peaks(handle), tm_peaks{});
  tree(handle) = {
      .handle = handle, .memory_limit = memory_limit, .opened_on = file_time(), .owner = owner};
  ++open_trees_;
  return handle;
}

void Tracker::close_tree(__u32 handle) {
  tree(handle).handle = 0;
  on_events(handle, nullptr);
  --open_trees_;
}

Status Tracker::arm(pid_t tid, __u32 handle) {
  ++globals_->spawner_count;
  if (bpf_map_update_elem(part("spawners").get(), &tid, &handle, BPF_ANY) != 0)
    return fail_errno("cannot follow the command");
  return {};
}

void Tracker::disarm(pid_t tid, __u32 handle) {
  __u32 armed_for = 0;
  if (bpf_map_lookup_elem(part("spawners").get(), &tid, &armed_for) == 0 && armed_for == handle)
    bpf_map_delete_elem(part("spawners").get(), &tid);
  --globals_->spawner_count;
}

Result<bool> Tracker::adopt(const Fd& thread, __u32 handle, Bytes held_pages) const {
  return TRY(call(part("adopt"), {static_cast<__u64>(thread.get()), handle, held_pages})) != 0;
}

Status Tracker::for_each_member(const std::function<Status(__u64, const tm_member&)>& visit) const {
  constexpr __u32 kBatch = 512;
  std::vector<__u64> addresses(kBatch);
  std::vector<tm_member> members(kBatch);
  __u32 bucket = 0;
  for (int outcome = 0; outcome != -ENOENT;) {
    __u32 count = kBatch;
    outcome = bpf_map_lookup_batch(part("members").get(), &bucket, &bucket, addresses.data(),
                                   members.data(), &count, nullptr);
    if (outcome != 0 && outcome != -ENOENT) return fail_errno("cannot list the tasks");
    for (__u32 i = 0; i < count; ++i) TRY(visit(addresses[i], members[i]));
  }
  return {};
}

Result<std::vector<tm_live_task>> Tracker::live_tasks(__u32 handle) const {
  std::vector<tm_live_task> tasks;
  const auto inspect = [&](__u64 address, const tm_member& member) -> Status {
    if (std::ranges::count(member.trees.handles, handle) == 0) return {};
    TRY(call(part("inspect"), {address, handle}));
    const tm_live_task task = std::exchange(tree(handle).inspected, {});
    if (task.pid == member.pid) tasks.push_back(task);
    return {};
  };
  TRY(for_each_member(inspect));
  return tasks;
}

Status Tracker::check_room(pid_t spawner, uid_t owner) const {
  if (globals_->account_tasks[tm_account_of(owner)] >= TM_USER_TASKS)
    return fail("your runs have {} threads alive already", +TM_USER_TASKS);
  if (open_trees_ < TM_MAX_NESTING) return {};
  const auto is_open = [this](__u32 handle) {
    return handle != 0 && tree(handle).handle == handle;
  };
  return for_each_member([&](__u64 /*address*/, const tm_member& member) -> Status {
    if (std::cmp_equal(member.pid, spawner) && std::ranges::all_of(member.trees.handles, is_open))
      return fail("this run is inside {} others already; nest fewer", +TM_MAX_NESTING);
    return {};
  });
}

// The ring is mapped on first use, after the spawn: a forked child would count it in ru_maxrss.
int Tracker::events_fd() {
  const auto on_record = [](void* self, void* record, std::size_t bytes) {
    static_cast<Tracker*>(self)->deliver(*static_cast<const tm_event*>(record), bytes);
    return 0;
  };
  if (!ring_ && object_.parts.contains("events")) {
    ring_.reset(ring_buffer__new(part("events").get(), on_record, this, nullptr),
                ring_buffer__free);
    if (ring_) ring_fd_ = part("events").get();
  }
  return ring_fd_;
}

void Tracker::deliver_events() {
  if (events_fd() >= 0) ring_buffer__consume(ring_.get());
}

void Tracker::deliver(const tm_event& event, std::size_t bytes) const {
  for (const __u32 handle : event.trees.handles)
    if (handle != 0 && tree(handle).handle == handle)
      handlers_[handle & TM_INDEX_MASK](event, bytes);
}

// Only two hooks can be preempted. The others are skipped only within an interrupt that
// interrupts them, and no event that we use fires there.
Count Tracker::skipped_runs() {
  Count skipped = 0;
  for (const char* hook : {"on_rss", "on_exec"}) {
    bpf_prog_info info{};
    __u32 size = sizeof info;
    if (bpf_obj_get_info_by_fd(part(hook).get(), &info, &size) == 0)
      skipped += info.recursion_misses;
  }
  skipped_read_at_ = now();
  return skipped_ = skipped;
}

Count Tracker::skipped_runs_lately() {
  return now() - skipped_read_at_ < std::chrono::milliseconds(1) ? skipped_ : skipped_runs();
}

bool Tracker::memcg_hook_fires() const { return globals_->memcg_fires != 0; }

}  // namespace tidemark
