#include "daemon/measuring.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "measure/meter.h"
#include "measure/tree/cron_lookout.h"

namespace tidemark {
namespace {

// Long enough that runs in a row do not each pay for attaching the hooks.
constexpr Seconds kLinger{3};
constexpr std::size_t kMostKeptForUsers = 5000;

// The pids that we give would mean other processes there.
bool is_in_another_pid_namespace(pid_t pid) {
  struct stat ours{};
  struct stat theirs{};
  return stat("/proc/self/ns/pid", &ours) != 0 ||
         stat(fmt::format("/proc/{}/ns/pid", pid).c_str(), &theirs) != 0 ||
         ours.st_ino != theirs.st_ino;
}

}  // namespace

template <typename Request, typename Reply, typename Handler>
void Measuring::on_tree(Router& router, const Operation<Request, Reply>& operation,
                        Handler handler) {
  router.on(operation,
            [this, handler](const Caller& caller, const Request& request) -> Result<Reply> {
              const auto found = trees_.find(caller.peer);
              if (found == trees_.end())
                return fail(ErrorKind::invalid, "this connection has no tree");
              return handler(found->second, request);
            });
}

Measuring::Measuring(EventLoop& loop, Router& router)
    : loop_(loop),
      source_(open_source({.choice = SourceChoice::ebpf, .trees = kMostTrees, .cron = true})) {
  if (source_)
    (*source_)->rest();
  else
    log_error("runs will be sampled from /proc: " + source_.error().message);
  router.on(op::open_tree, std::bind_front(&Measuring::open, this));
  on_tree(router, op::tree_status, [](Measured& its, Nothing) {
    its.awaits_empty = !its.tree->empty();
    return TreeStatus{!its.awaits_empty, its.tree->over_memory_limit()};
  });
  on_tree(router, op::tree_members, [](Measured& its, Nothing) { return its.tree->members(); });
  on_tree(router, op::tree_cpu, [](Measured& its, Nothing) { return its.tree->cpu_time(); });
  on_tree(router, op::tree_memory, [](Measured& its, Nothing) { return its.tree->memory_now(); });
  on_tree(router, op::tree_bucket, [](Measured& its, Nothing) { return its.tree->close_bucket(); });
  on_tree(router, op::tree_peek, [](Measured& its, Nothing) { return its.tree->peek(); });
  on_tree(router, op::tree_finish,
          [this](Measured& its, TreeRoot ended) { return finish(its, ended.root); });
  router.on_disconnect([this](const Peer& peer) { forget(peer); });
}

Result<TreeLoan> Measuring::open(const Caller& caller, const TreeRequest& request) {
  Peer& peer = *caller.peer;
  if (!source_) return fail("the daemon has no eBPF either: {}", source_.error().message);
  if (trees_.contains(&peer))
    return fail(ErrorKind::conflict, "this connection has a tree already");
  if (is_in_another_pid_namespace(caller.pid))
    return fail(ErrorKind::conflict, "the daemon is in another pid namespace; run one in this one");

  const bool trusted = is_trusted(caller.uid);
  auto opened = (*source_)->open_tree(
      {.memory_limit = request.memory_limit,
       .kept_processes = trusted ? request.kept : std::min(request.kept, kMostKeptForUsers),
       .spawner = caller.pid,
       .owner = caller.uid});
  if (!opened) return fail("the daemon cannot measure: {}", opened.error().message);
  Tree& tree = *trees_.emplace(&peer, Measured{&peer, *std::move(opened)}).first->second.tree;
  tree.expect_root();
  serve(tree);

  // The maps hold everyone's trees.
  const Loan loan = trusted ? tree.lend() : Loan();
  TreeLoan granted{loan.numbers};
  std::vector<int> descriptors;
  for (const auto& [name, fd] : loan.descriptors) {
    granted.descriptors.push_back(name);
    descriptors.push_back(fd);
  }
  peer.enclose(std::move(descriptors));
  return granted;
}

Result<std::unique_ptr<CronLookout>> Measuring::watch_cron() {
  if (!source_) return fail("that needs eBPF, and {}", source_.error().message);
  return (*source_)->watch_cron();
}

void Measuring::count(const Resources& finished, Count lost_events) {
  lost_events_ += lost_events;
  if (!finished.inexact_reasons.empty()) ++inexact_runs_;
}

TreeUsage Measuring::finish(Measured& measured, pid_t root) {
  measured.tree->spawned(root);
  measured.tree->reaped(root, 0, {});
  TreeUsage used = measured.tree->finish();
  count(used, used.lost_events);
  forget(*measured.peer);
  return used;
}

void Measuring::take_events() {
  (*served_.begin())->update();  // One ring serves them all.
  wake_clients();
}

void Measuring::wake_clients() {
  for (auto& [key, measured] : trees_) {
    const bool emptied = measured.awaits_empty && measured.tree->empty();
    const bool crossed = !measured.told_of_limit && measured.tree->over_memory_limit();
    if (!emptied && !crossed) continue;
    measured.awaits_empty &= !emptied;
    measured.told_of_limit |= crossed;
    measured.peer->wake();
  }
}

void Measuring::forget(const Peer& peer) {
  if (auto gone = trees_.extract(&peer)) release(*gone.mapped().tree);
}

void Measuring::serve(Tree& tree) {
  served_.insert(&tree);
  rest_.reset();
  if (!events_)
    events_ = loop_.when(tree.wake_fd(), EventLoop::Ready::to_read, [this] { take_events(); });
}

void Measuring::release(Tree& tree) {
  served_.erase(&tree);
  if (!served_.empty()) return;
  events_.reset();
  rest_soon();
}

void Measuring::rest_soon() {
  rest_ = loop_.after(kLinger, [this] { (*source_)->rest(); });
}

}  // namespace tidemark
