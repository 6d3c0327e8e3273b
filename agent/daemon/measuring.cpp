#include "daemon/measuring.h"

#include <sys/stat.h>

#include "base/log.h"
#include "measure/meter.h"

namespace tidemark {
namespace {

// Long enough that runs in a row do not each pay for attaching the hooks.
constexpr Seconds kLinger{3};
constexpr std::size_t kMostKeptForUsers = 5000;

// In another pid namespace, the pids that we report would name the wrong processes.
bool is_in_another_pid_namespace(pid_t pid) {
  struct stat ours{};
  struct stat theirs{};
  return stat("/proc/self/ns/pid", &ours) != 0 ||
         stat(fmt::format("/proc/{}/ns/pid", pid).c_str(), &theirs) != 0 ||
         ours.st_ino != theirs.st_ino;
}

}  // namespace

Measuring::Measuring(EventLoop& loop, Router& router)
    : loop_(loop),
      source_(open_source({.choice = SourceChoice::ebpf, .trees = kMostTrees, .cron = true})) {
  if (source_)
    (*source_)->rest();
  else
    log_error("runs will be sampled from /proc: " + source_.error().message);
  const auto on_tree = [&]<typename Request, typename Reply>(
                           const Operation<Request, Reply>& operation, auto handler) {
    router.on(operation, [this, handler](const Caller& caller, Request request) -> Result<Reply> {
      const auto found = trees_.find(caller.peer);
      if (found == trees_.end()) return fail(ErrorKind::invalid, "this connection has no tree");
      return handler(found->second, request);
    });
  };
  router.on(op::open_tree, std::bind_front(&Measuring::open, this));
  on_tree(op::tree_status, [](Measured& client, Nothing) {
    client.awaits_empty = !client.tree->empty();
    return TreeStatus{!client.awaits_empty, client.tree->over_memory_limit()};
  });
  on_tree(op::tree_members, [](Measured& client, Nothing) { return client.tree->members(); });
  on_tree(op::tree_cpu, [](Measured& client, Nothing) { return client.tree->cpu_time(); });
  on_tree(op::tree_memory, [](Measured& client, Nothing) { return client.tree->memory_now(); });
  on_tree(op::tree_bucket, [](Measured& client, Nothing) { return client.tree->close_bucket(); });
  on_tree(op::tree_peek, [](Measured& client, Nothing) { return client.tree->peek(); });
  on_tree(op::tree_finish,
          [this](Measured& client, TreeRoot ended) { return finish(client, ended.root); });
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

  // The BPF maps hold everyone's trees, so only a trusted client may borrow them.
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
  if (events_) return;
  events_ = loop_.when(tree.wake_fd(), EventLoop::Ready::to_read, [this] {
    (*served_.begin())->update();  // One ring serves all the trees.
    wake_clients();
  });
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
