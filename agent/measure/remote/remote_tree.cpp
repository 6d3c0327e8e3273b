#include "measure/remote/remote_tree.h"

#include "measure/ebpf/ebpf_source.h"
#include "measure/proc/proc_source.h"
#include "measure/proc/procfs.h"
#include "protocol/wire.h"

namespace tidemark {
namespace {

// The command waits for the first answer, and for no other. A daemon that takes longer is given up.
constexpr Seconds kPatienceToStart{1};
constexpr Seconds kPatienceLater{3};
// Supervision waits only this long for an answer, and then goes on with what it last heard.
constexpr Seconds kLongestHoldUp{0.1};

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
    if (!local_) {
      owes_status_ |= link_.was_woken();
      // The hooks kill at the limit, so SIGCHLD can come before the daemon's wake.
      if (root_ending_ && options_.memory_limit && !is_polled_ &&
          !std::exchange(asked_since_end_, true))
        ask("status", kPatienceLater);
      if (catch_up(now()) && owes_status_) ask("status");
    }
    if (link_.lost()) take_over();
    if (local_) local_->update();
  }

  int wake_fd() override { return local_ ? -1 : link_.fd(); }

  [[nodiscard]] Instant next_update() const override {
    // An inherited tree has no events to tell of a limit crossed.
    if (local_) return std::min(local_->next_update(), now() + Seconds(0.05));
    const bool has_news = link_.holds_wake() || (owes_status_ && open_question_.empty());
    return has_news ? now() : link_.reply_deadline();
  }

  bool empty() override {
    owes_status_ = !empty_;
    if (!empty_) ask("status");
    return local_ ? local_->empty() : empty_;
  }

  [[nodiscard]] bool over_memory_limit() const override {
    return over_limit_ || (local_ && local_->over_memory_limit());
  }

  std::vector<pid_t> members() override {
    if (ask("members", 3 * kLongestHoldUp)) return known_members_;
    if (local_) return local_->members();
    // Those that we last heard of may have ended, and their pids be others' by now.
    return root_ending_ ? std::vector<pid_t>() : Procfs().descendants(root_);
  }

  Seconds cpu_time() override {
    ask("cpu");
    return local_ ? std::max(known_cpu_, local_->cpu_time()) : known_cpu_;
  }

  Bytes memory_now() override {
    ask("memory");
    return local_ ? local_->memory_now() : known_memory_;
  }

  Peaks close_bucket() override {
    ask("bucket");
    if (local_) take_bucket(local_->close_bucket());
    if (untold_peaks_) last_bucket_ = *std::exchange(untold_peaks_, std::nullopt);
    return last_bucket_;
  }

  bool can_finish() override {
    is_polled_ = true;
    if (!asked_since_end_ && catch_up(asked_at_ + kLongestHoldUp)) {
      asked_since_end_ = true;
      ask("status");
    }
    return (asked_since_end_ && catch_up(now())) || local_;
  }

  Resources finish() override;

  Resources peek() override {
    const auto reply = ask_for_resources({{"ask", "peek"}});
    return reply ? *reply : local_->peek();
  }

 private:
  // Says whether the answer came within `wait`. One that comes later is taken in then.
  bool ask(const char* question, Seconds wait = kLongestHoldUp) {
    if (!catch_up(asked_at_ + wait)) return false;
    open_question_ = question;
    asked_at_ = now();
    owes_status_ &= open_question_ != "status";
    link_.send_question({{"ask", question}}, kPatienceLater);
    return catch_up(asked_at_ + wait);
  }

  // Waits until then at most for the open question's answer. Says whether another may be asked.
  bool catch_up(Instant until) {
    if (local_ || open_question_.empty()) return !local_;
    if (!link_.await_reply(until)) return false;
    if (const auto reply = link_.take_reply())
      take_answer(std::exchange(open_question_, {}), Json::parse(*reply));
    else
      take_over();
    return !local_;
  }

  void take_answer(std::string_view question, const Json& answer) {
    if (question == "members") known_members_ = answer.get<std::vector<pid_t>>();
    if (question == "cpu") known_cpu_ = Seconds(answer.get<double>());
    if (question == "memory") known_memory_ = answer.get<Bytes>();
    if (question == "bucket") take_bucket(decode<Reading>(answer).peaks);
    if (question != "status") return;
    empty_ = answer.at("empty");
    over_limit_ = answer.at("over_limit");
  }

  void take_bucket(Peaks peaks) {
    peaks.raise_to(untold_peaks_.value_or(Peaks()));
    untold_peaks_ = peaks;
    known_peaks_.raise_to(peaks);
  }

  // It gives nothing only once we have taken over.
  std::optional<Resources> ask_for_resources(Json request) {
    if (catch_up(Instant::max()))
      if (const auto reply = link_.ask_json(std::move(request), kPatienceLater))
        return decode<Resources>(*reply);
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
  std::string_view open_question_;
  Instant asked_at_;
  bool owes_status_ = false;
  bool asked_since_end_ = false;  // For the status, since the root ended.
  bool is_polled_ = false;        // With can_finish().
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
  if (auto reply = ask_for_resources({{"ask", "finish"}, {"root", root_}}))
    return *std::move(reply);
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
  link.send_question(std::move(request), kPatienceToStart);
  if (meanwhile) meanwhile();
  const Json granted = Json::parse(TRY(link.take_reply()));
  return std::make_unique<RemoteTree>(std::move(link), options, granted);
}

}  // namespace tidemark
