#include "daemon/measuring.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "measure/tree/cron_lookout.h"
#include "protocol/wire.h"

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

Measuring::Measuring(EventLoop& loop)
    : loop_(loop),
      source_(open_source({.choice = SourceChoice::ebpf, .trees = kMostTrees, .cron = true})) {
  if (source_)
    (*source_)->rest();
  else
    log_error("runs will be sampled from /proc: " + source_.error().message);
}

Reply Measuring::open(Peer& peer, const ucred& caller, const Json& question) {
  if (!source_)
    return Reply::refusal(Reply::unavailable,
                          "the daemon has no eBPF either: " + source_.error().message);
  if (trees_.contains(&peer))
    return Reply::refusal(Reply::conflict, "this connection has a tree already");
  if (is_in_another_pid_namespace(caller.pid))
    return Reply::refusal(Reply::conflict,
                          "the daemon is in another pid namespace; run one in this one");

  const bool trusted = is_trusted(caller.uid);
  TreeOptions options{
      .kept_processes = question.at("kept"), .spawner = caller.pid, .owner = caller.uid};
  if (!trusted) options.kept_processes = std::min(options.kept_processes, kMostKeptForUsers);
  if (question.contains("memory_limit"))
    options.memory_limit = question["memory_limit"].get<Bytes>();
  auto opened = (*source_)->open_tree(options);
  if (!opened)
    return Reply::refusal(Reply::unavailable,
                          "the daemon cannot measure: " + opened.error().message);
  Tree& tree = *trees_.emplace(&peer, Measured{&peer, *std::move(opened)}).first->second.tree;
  tree.expect_root();
  serve(tree);

  // The maps hold everyone's trees.
  const Loan loan = trusted ? tree.lend() : Loan();
  Json granted{{"numbers", loan.numbers}, {"descriptors", Json::array()}};
  std::vector<int> descriptors;
  for (const auto& [name, fd] : loan.descriptors) {
    granted["descriptors"].push_back(name);
    descriptors.push_back(fd);
  }
  peer.enclose(std::move(descriptors));
  return Reply::of(granted);
}

Result<std::unique_ptr<CronLookout>> Measuring::watch_cron() {
  if (!source_) return fail("that needs eBPF, and {}", source_.error().message);
  return (*source_)->watch_cron();
}

void Measuring::count(const Resources& finished) {
  lost_events_ += finished.lost_events;
  if (!finished.exact()) ++inexact_runs_;
}

Reply Measuring::finish(Measured& measured, pid_t root) {
  measured.tree->spawned(root);
  measured.tree->reaped(root, 0, {});
  const Resources resources = measured.tree->finish();
  count(resources);
  forget(*measured.peer);
  return Reply::of(encode(resources));
}

bool Measuring::answer(Peer& peer, const ucred& caller, const Json& question,
                       const Respond& respond) {
  const std::string asked = question.value("ask", "");
  if (asked == "measure") {
    respond(open(peer, caller, question));
    return true;
  }
  const auto found = trees_.find(&peer);
  if (found == trees_.end()) return false;
  Tree& tree = *found->second.tree;
  if (asked == "finish") {
    respond(finish(found->second, question.at("root")));
  } else if (asked == "peek") {
    respond(Reply::of(encode(tree.peek())));
  } else if (asked == "status") {
    found->second.awaits_empty = !tree.empty();
    respond(Reply::of(
        {{"empty", !found->second.awaits_empty}, {"over_limit", tree.over_memory_limit()}}));
  } else if (asked == "members") {
    respond(Reply::of(tree.members()));
  } else if (asked == "cpu") {
    respond(Reply::of(tree.cpu_time().count()));
  } else if (asked == "memory") {
    respond(Reply::of(tree.memory_now()));
  } else if (asked == "bucket") {
    respond(Reply::of(encode(Reading{.peaks = tree.close_bucket()})));
  } else {
    return false;
  }
  return true;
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
    measured.peer->send({{"tell", "wake"}});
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
