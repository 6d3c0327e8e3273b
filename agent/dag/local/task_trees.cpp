#include "dag/local/task_trees.h"

#include "measure/meter.h"
#include "measure/proc/proc_source.h"
#include "measure/remote/remote_tree.h"

namespace tidemark {
namespace {

// While we wait for the daemon no task is supervised, so one that hangs is left alone for a time.
constexpr Seconds kLongWait{0.5};
constexpr Seconds kRest{30};

}  // namespace

Result<TaskTrees> TaskTrees::open(SourceChoice choice, std::string socket, unsigned most_at_once) {
  TaskTrees trees(choice, std::move(socket));
  const bool sampled = choice == SourceChoice::proc;
  // With spare trees, the slot of one that has just closed is not the next to be used.
  trees.own_ = open_source({sampled ? choice : SourceChoice::ebpf, 2 * most_at_once});
  if (trees.own_) return trees;
  if (sampled || (choice == SourceChoice::ebpf && !DaemonLink::open(trees.socket_)))
    return tl::unexpected(trees.own_.error());
  return trees;
}

Result<std::unique_ptr<Tree>> TaskTrees::open_tree(const TreeOptions& options) {
  if (own_) return (*own_)->open_tree(options);
  std::string why = own_.error().message;
  if (const Instant asked_at = now(); asked_at < next_try_) {
    why = "the daemon is not answering";
  } else if (auto link = DaemonLink::open(socket_)) {
    auto tree = open_remote_tree(*std::move(link), options, {});
    if (tree) return tree;
    why = tree.error().message;
    if (choice_ != SourceChoice::ebpf && now() - asked_at > kLongWait) next_try_ = now() + kRest;
  }
  if (choice_ == SourceChoice::ebpf) return fail("{}", why);
  return open_proc_tree(options, "sampled from /proc: " + why);
}

}  // namespace tidemark
