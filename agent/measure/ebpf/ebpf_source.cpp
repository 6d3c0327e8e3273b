#include "measure/ebpf/ebpf_source.h"

#include "measure/ebpf/ebpf_lookout.h"
#include "measure/ebpf/ebpf_tree.h"
#include "measure/ebpf/support.h"
#include "measure/ebpf/tracker.h"

namespace tidemark {
namespace {

class EbpfSource final : public Source {
 public:
  explicit EbpfSource(std::shared_ptr<Tracker> tracker) : tracker_(std::move(tracker)) {}

  Result<std::unique_ptr<Tree>> open_tree(const TreeOptions& options) override {
    return open_ebpf_tree(tracker_, options);
  }

  void rest() override { tracker_->detach(); }

  Result<std::unique_ptr<CronLookout>> watch_cron() override { return open_ebpf_lookout(tracker_); }

 private:
  std::shared_ptr<Tracker> tracker_;
};

}  // namespace

Result<std::unique_ptr<Source>> open_ebpf_source(const SourceOptions& options) {
  for (const Requirement& requirement : ebpf_requirements())
    if (!requirement.met) return fail("{}", requirement.finding);
  auto tracker = Tracker::load(options);
  if (!tracker) return fail("{}", explain_load_failure(tracker.error()));
  return std::make_unique<EbpfSource>(*std::move(tracker));
}

Result<std::unique_ptr<Tree>> inherit_ebpf_tree(const Loan& loan) {
  auto tracker = TRY(Tracker::inherit(loan));
  return resume_ebpf_tree(std::move(tracker), loan);
}

}  // namespace tidemark
