// The CronLookout, on the BPF hooks for cron.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>

#include "base/text.h"
#include "measure/ebpf/tracker.h"
#include "measure/tree/cron_lookout.h"
#include "tidemark/bpf_cron_records.h"

namespace tidemark {
namespace {

std::vector<std::string> strings_in(std::string_view text) {
  const auto parts = split(text, {"\0", 1});
  return {parts.begin(), parts.end()};
}

Instant kernel_instant(__u64 time) { return Instant(std::chrono::nanoseconds(time)); }

class EbpfLookout final : public CronLookout {
 public:
  EbpfLookout(std::shared_ptr<Tracker> tracker, std::vector<Fd> links)
      : tracker_(std::move(tracker)),
        links_(std::move(links)),
        ring_(ring_buffer__new(wake_fd(), on_start, this, nullptr), ring_buffer__free) {}
  EbpfLookout(const EbpfLookout&) = delete;
  EbpfLookout& operator=(const EbpfLookout&) = delete;
  ~EbpfLookout() override {
    links_.clear();
    withdraw({});
    for (const CronStart& start : take_starts()) forget(start.id);
  }

  [[nodiscard]] bool has_ring() const { return ring_ != nullptr; }

  Status offer(const std::map<uid_t, std::size_t>& trees) override {
    withdraw(trees);
    if (!trees.empty() && !tracker_->cron_hooks_come_first())
      return fail("other trees have been measured ever since cron was first watched");
    for (const auto& [uid, count] : trees)
      for (__u32 number = 0; number < std::min<std::size_t>(count, TM_CRON_SLOTS); ++number)
        if (!waiting_.contains({uid, number})) TRY(fill({uid, number}));
    return {};
  }

  [[nodiscard]] int wake_fd() const override { return map("cron_starts"); }

  std::vector<CronStart> take_starts() override {
    if (ring_) ring_buffer__consume(ring_.get());
    return std::exchange(starts_, {});
  }

  std::optional<CronEnd> forget(std::uint32_t id) override {
    tm_cron_end end{};
    bpf_map_lookup_elem(map("cron_jobs"), &id, &end);
    bpf_map_delete_elem(map("cron_jobs"), &id);
    if (end.at == 0) return std::nullopt;
    return CronEnd{kernel_instant(end.at), static_cast<int>(end.wait_status)};
  }

 private:
  [[nodiscard]] int map(const char* name) const { return tracker_->part(name).get(); }

  Status fill(const tm_cron_slot& slot) {
    auto tree = TRY(open_ebpf_tree(tracker_, {.owner = slot.uid}));
    const auto handle = static_cast<__u32>(tree->lend().numbers.at("handle"));
    if (bpf_map_update_elem(map("cron_slots"), &slot, &handle, BPF_ANY) != 0)
      return fail_errno("cannot leave a tree for cron");
    waiting_[{slot.uid, slot.number}] = std::move(tree);
    return {};
  }

  // A slot that cannot be deleted has just been taken by a job, so its tree stays for that start.
  void withdraw(const std::map<uid_t, std::size_t>& kept) {
    std::erase_if(waiting_, [&](const auto& entry) {
      const tm_cron_slot slot{entry.first.first, entry.first.second};
      const bool wanted = kept.contains(slot.uid) && slot.number < kept.at(slot.uid);
      return !wanted && bpf_map_delete_elem(map("cron_slots"), &slot) == 0;
    });
  }

  static int on_start(void* self, void* record, std::size_t /*bytes*/) {
    static_cast<EbpfLookout*>(self)->take(*static_cast<const tm_cron_start*>(record));
    return 0;
  }

  void take(const tm_cron_start& seen) {
    const std::string_view text(seen.text, seen.text_bytes);
    const std::size_t border = std::min<std::size_t>(seen.argument_bytes, text.size());
    auto taken = waiting_.extract({seen.slot.uid, seen.slot.number});
    starts_.push_back({.id = seen.job,
                       .pid = static_cast<pid_t>(seen.pid),
                       .uid = seen.slot.uid,
                       .at = kernel_instant(seen.at),
                       .arguments = strings_in(text.substr(0, border)),
                       .environment = strings_in(text.substr(border)),
                       .tree = taken ? std::move(taken.mapped()) : nullptr});
  }

  std::shared_ptr<Tracker> tracker_;
  std::vector<Fd> links_;
  std::unique_ptr<ring_buffer, decltype(&ring_buffer__free)> ring_;
  std::map<std::pair<uid_t, __u32>, std::unique_ptr<Tree>> waiting_;
  std::vector<CronStart> starts_;
};

}  // namespace

Result<std::unique_ptr<CronLookout>> open_ebpf_lookout(std::shared_ptr<Tracker> tracker) {
  auto links = TRY(tracker->attach_cron_hooks());
  auto lookout = std::make_unique<EbpfLookout>(std::move(tracker), std::move(links));
  if (!lookout->has_ring()) return fail_errno("cannot map cron's starts");
  return lookout;
}

}  // namespace tidemark
