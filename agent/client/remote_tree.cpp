#include "client/remote_tree.h"

#include "accounting/ebpf/ebpf_source.h"
#include "accounting/proc/proc_source.h"
#include "client/wire.h"

namespace tidemark {
namespace {

// The command waits for the first answer, and for no other.
constexpr Seconds kPatienceToStart{1};
constexpr Seconds kPatienceLater{3};

class RemoteTree final : public Tree {
 public:
  RemoteTree(DaemonLink link, TreeOptions options, const Json& granted)
      : link_(std::move(link)), options_(std::move(options)), lent_(link_.take_descriptors()) {
    if (lent_.empty() || lent_.size() != granted.at("descriptors").size()) return;
    loan_.numbers = granted.at("numbers").get<decltype(loan_.numbers)>();
    for (std::size_t i = 0; i < lent_.size(); ++i)
      loan_.descriptors[granted["descriptors"][i]] = lent_[i].get();
  }

  void expect_root() override {}  // The daemon was waiting for it before it answered.
  void spawned(pid_t root) override { root_ = root; }
  void adopt(std::span<const pid_t> /*pids*/) override {}

  void reaped(pid_t pid, int wait_status, const rusage& usage) override {
    if (local_)
      local_->reaped(pid, wait_status, usage);
    else if (pid == root_)
      root_ending_ = {wait_status, usage};
  }

  void update() override {
    if (!local_ && link_.was_woken()) status();
    if (link_.lost()) take_over();
    if (local_) local_->update();
  }

  int wake_fd() override { return local_ ? -1 : link_.fd(); }

  [[nodiscard]] Instant next_update() const override {
    // An inherited tree has no events to tell of a limit crossed.
    return local_ ? std::min(local_->next_update(), now() + Seconds(0.05)) : Instant::max();
  }

  bool empty() override { return status() ? empty_ : local_->empty(); }

  [[nodiscard]] bool over_memory_limit() const override {
    return over_limit_ || (local_ && local_->over_memory_limit());
  }

  std::vector<pid_t> members() override {
    if (const auto pids = ask({{"ask", "members"}}))
      known_members_ = pids->get<std::vector<pid_t>>();
    return local_ ? local_->members() : known_members_;
  }

  Seconds cpu_time() override {
    if (const auto seconds = ask({{"ask", "cpu"}})) known_cpu_ = Seconds(seconds->get<double>());
    return local_ ? std::max(known_cpu_, local_->cpu_time()) : known_cpu_;
  }

  Bytes memory_now() override {
    const auto bytes = ask({{"ask", "memory"}});
    return bytes ? bytes->get<Bytes>() : local_->memory_now();
  }

  Peaks close_bucket() override {
    const auto reading = ask({{"ask", "bucket"}});
    const Peaks peaks = reading ? decode<Reading>(*reading).peaks : local_->close_bucket();
    known_peaks_.raise_to(peaks);
    return peaks;
  }

  Resources finish() override;

  Resources peek() override {
    const auto reply = ask({{"ask", "peek"}});
    return reply ? decode<Resources>(*reply) : local_->peek();
  }

 private:
  // It fails only once we have taken over.
  Result<Json> ask(Json request) {
    if (local_) return fail("the daemon is no longer asked");
    auto reply = link_.ask_json(std::move(request), kPatienceLater);
    if (!reply) take_over();
    return reply;
  }

  bool status() {
    const auto reply = ask({{"ask", "status"}});
    if (!reply) return false;
    empty_ = reply->at("empty");
    over_limit_ = reply->at("over_limit");
    return true;
  }

  void take_over();

  DaemonLink link_;  // Kept open even when lost, or a daemon that wakes up would close the tree.
  TreeOptions options_;
  std::vector<Fd> lent_;
  Loan loan_;
  std::unique_ptr<Tree> local_;
  pid_t root_ = 0;
  std::optional<std::pair<int, rusage>> root_ending_;
  std::vector<pid_t> known_members_;
  Seconds known_cpu_{};
  Peaks known_peaks_;
  bool empty_ = false;
  bool over_limit_ = false;
};

void RemoteTree::take_over() {
  if (local_) return;
  auto inherited = loan_.descriptors.empty() ? fail("nothing was lent") : inherit_ebpf_tree(loan_);
  if (inherited) {
    local_ = *std::move(inherited);
  } else {
    local_ = open_proc_tree(
        options_,
        "the daemon stopped answering, so the rest was sampled from /proc; processes "
        "that had left their parents by then are lost");
    local_->expect_root();
  }
  local_->spawned(root_);
  if (root_ending_) local_->reaped(root_, root_ending_->first, root_ending_->second);
}

Resources RemoteTree::finish() {
  if (const auto reply = ask({{"ask", "finish"}, {"root", root_}}))
    return decode<Resources>(*reply);
  Resources resources = local_->finish();
  resources.max_rss = std::max(resources.max_rss, known_peaks_.rss);
  resources.max_memory = std::max(resources.max_memory, known_peaks_.memory);
  resources.cpu_user += std::max(known_cpu_ - resources.cpu_total(), Seconds::zero());
  resources.thread_reading.total.run = resources.cpu_total();
  if (resources.source == "ebpf")
    resources.notes.emplace_back(
        "the daemon stopped during the run, and the lists of processes went with it");
  return resources;
}

}  // namespace

Result<std::unique_ptr<Tree>> open_remote_tree(DaemonLink link, const TreeOptions& options,
                                               const std::function<void()>& meanwhile) {
  Json request{{"ask", "measure"}, {"kept", options.kept_processes}};
  if (options.memory_limit) request["memory_limit"] = *options.memory_limit;
  const Json granted = TRY(link.ask_json(std::move(request), kPatienceToStart, meanwhile));
  return std::make_unique<RemoteTree>(std::move(link), options, granted);
}

}  // namespace tidemark
