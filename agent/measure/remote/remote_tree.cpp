#include "measure/remote/remote_tree.h"

#include "measure/ebpf/ebpf_source.h"
#include "measure/proc/proc_source.h"
#include "measure/proc/procfs.h"

namespace tidemark {
namespace {

// The command waits for the first answer, and for no other. A daemon that takes longer is given up.
constexpr Seconds kPatienceToStart{1};
constexpr Seconds kPatienceLater{3};
// Supervision waits only this long for an answer, and then goes on with what it last heard.
constexpr Seconds kLongestHoldUp{0.1};

class RemoteTree final : public Tree {
 public:
  RemoteTree(DaemonLink link, TreeOptions options, TreeLoan granted)
      : link_(std::move(link)), options_(std::move(options)), lent_(link_.take_descriptors()) {
    if (lent_.empty() || lent_.size() != granted.descriptors.size()) return;
    loan_.numbers = std::move(granted.numbers);
    for (std::size_t i = 0; i < lent_.size(); ++i)
      loan_.descriptors[granted.descriptors[i]] = lent_[i].get();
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
    if (!local_) {
      owes_status_ |= link_.was_woken();
      // The hooks kill at the limit, so SIGCHLD can come before the daemon's wake. A caller that
      // polls can_finish() gets the status there, and must not be blocked here.
      if (root_ending_ && options_.memory_limit && !is_polled_ &&
          !std::exchange(asked_since_end_, true))
        ask_status(kPatienceLater);
      if (catch_up(now()) && owes_status_) ask_status();
    }
    if (link_.lost()) take_over();
    if (local_) local_->update();
  }

  int wake_fd() override { return local_ ? -1 : link_.fd(); }

  [[nodiscard]] Instant next_update() const override {
    // An inherited tree has no events to tell of a limit crossed.
    if (local_) return std::min(local_->next_update(), now() + Seconds(0.05));
    const bool has_news = link_.holds_wake() || (owes_status_ && !take_answer_);
    return has_news ? now() : link_.reply_deadline();
  }

  bool empty() override {
    owes_status_ = !empty_;
    if (!empty_) ask_status();
    return local_ ? local_->empty() : empty_;
  }

  [[nodiscard]] bool over_memory_limit() const override {
    return over_limit_ || (local_ && local_->over_memory_limit());
  }

  std::vector<pid_t> members() override {
    if (ask(
            op::tree_members, [this](auto pids) { known_members_ = std::move(pids); },
            3 * kLongestHoldUp))
      return known_members_;
    if (local_) return local_->members();
    // The members that we last heard of may have ended, and their pids may have been reused.
    return root_ending_ ? std::vector<pid_t>() : Procfs().descendants(root_);
  }

  Seconds cpu_time() override {
    ask(op::tree_cpu, [this](Seconds cpu) { known_cpu_ = cpu; });
    return local_ ? std::max(known_cpu_, local_->cpu_time()) : known_cpu_;
  }

  Bytes memory_now() override {
    ask(op::tree_memory, [this](Bytes memory) { known_memory_ = memory; });
    return local_ ? local_->memory_now() : known_memory_;
  }

  Peaks close_bucket() override {
    ask(op::tree_bucket, [this](Peaks peaks) { take_bucket(peaks); });
    if (local_) take_bucket(local_->close_bucket());
    if (untold_peaks_) last_bucket_ = *std::exchange(untold_peaks_, std::nullopt);
    return last_bucket_;
  }

  bool can_finish() override {
    is_polled_ = true;
    if (!asked_since_end_ && catch_up(asked_at_ + kLongestHoldUp)) {
      asked_since_end_ = true;
      ask_status();
    }
    return (asked_since_end_ && catch_up(now())) || local_;
  }

  TreeUsage finish() override;

  TreeUsage peek() override {
    const auto reply = ask_for_usage(op::tree_peek, {});
    return reply ? *reply : local_->peek();
  }

 private:
  // Says whether the answer came within `wait`. A later answer still goes to `take`.
  template <typename Reply, typename Take>
  bool ask(const Operation<Nothing, Reply>& question, Take take, Seconds wait = kLongestHoldUp) {
    if (!catch_up(asked_at_ + wait)) return false;
    take_answer_ = [take](std::string body) {
      return decode_reply<Reply>(std::move(body)).map(take);
    };
    asked_at_ = now();
    owes_status_ &= !std::same_as<Reply, TreeStatus>;
    link_.send_question(question, {}, kPatienceLater);
    return catch_up(asked_at_ + wait);
  }

  void ask_status(Seconds wait = kLongestHoldUp) {
    const auto take = [this](TreeStatus status) {
      empty_ = status.empty;
      over_limit_ = status.over_limit;
    };
    ask(op::tree_status, take, wait);
  }

  // Waits for the open question's answer, up to `until`. Says whether another may be asked.
  bool catch_up(Instant until) {
    if (local_ || !take_answer_) return !local_;
    if (!link_.await_reply(until)) return false;
    if (!link_.take_reply().and_then(std::exchange(take_answer_, nullptr))) take_over();
    return !local_;
  }

  void take_bucket(Peaks peaks) {
    peaks.raise_to(untold_peaks_.value_or(Peaks()));
    untold_peaks_ = peaks;
    known_peaks_.raise_to(peaks);
  }

  // Gives nothing only once we have taken over.
  template <typename Request>
  std::optional<TreeUsage> ask_for_usage(const Operation<Request, TreeUsage>& question,
                                         const Request& request) {
    if (catch_up(Instant::max()))
      if (auto usage = link_.ask(question, request, kPatienceLater)) return *std::move(usage);
    take_over();
    return std::nullopt;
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
  Bytes known_memory_ = 0;
  Peaks known_peaks_;
  Peaks last_bucket_;
  std::optional<Peaks> untold_peaks_;
  std::function<Status(std::string)> take_answer_;  // Set while a question is open.
  Instant asked_at_;
  bool owes_status_ = false;
  bool asked_since_end_ = false;  // Whether the status was asked for after the root ended.
  bool is_polled_ = false;        // Whether can_finish() has been called.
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

TreeUsage RemoteTree::finish() {
  if (auto reply = ask_for_usage(op::tree_finish, {root_})) return *std::move(reply);
  TreeUsage resources = local_->finish();
  resources.max_rss_bytes = std::max(*resources.max_rss_bytes, known_peaks_.rss);
  resources.max_memory_bytes = std::max(*resources.max_memory_bytes, known_peaks_.memory);
  *resources.cpu_user_seconds += std::max(known_cpu_ - resources.cpu_total(), Seconds::zero());
  resources.thread_reading.total.run = resources.cpu_total();
  if (resources.source == "ebpf")
    resources.notes.emplace_back(
        "the daemon stopped during the run, and the lists of processes went with it");
  return resources;
}

}  // namespace

Result<std::unique_ptr<Tree>> open_remote_tree(DaemonLink link, const TreeOptions& options,
                                               const std::function<void()>& meanwhile) {
  link.send_question(op::open_tree, {options.kept_processes, options.memory_limit},
                     kPatienceToStart);
  if (meanwhile) meanwhile();
  TreeLoan granted = TRY(link.take_reply().and_then(decode_reply<TreeLoan>));
  return std::make_unique<RemoteTree>(std::move(link), options, std::move(granted));
}

}  // namespace tidemark
