#include "measure/ebpf/ebpf_source.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>

#include "measure/ebpf/tracker.h"
#include "measure/tree/cron_lookout.h"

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

Requirement recent_kernel() {
  utsname host{};
  uname(&host);
  const bool met = strverscmp(host.release, "5.10") >= 0;
  return {"kernel", met,
          met ? host.release
              : fmt::format("Linux {} is too old for eBPF; use 5.10 or later", host.release)};
}

Requirement kernel_btf() {
  const bool met = access(kKernelBtf, R_OK) == 0;
  return {"BTF", met,
          met ? kKernelBtf
              : fmt::format("eBPF needs {}; mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF",
                            kKernelBtf)};
}

Requirement no_lockdown() {
  const bool met =
      read_file("/sys/kernel/security/lockdown").value_or("").find("[confidentiality]") ==
      std::string::npos;
  return {"lockdown", met,
          met ? "allows tracing" : "kernel lockdown forbids tracing; boot with lockdown=integrity"};
}

Requirement privilege() {
  __user_cap_header_struct self{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  syscall(SYS_capget, &self, sets.data());
  const auto has = [&](unsigned capability) {
    return (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
  };
  if (has(CAP_SYS_ADMIN) || (has(CAP_BPF) && has(CAP_PERFMON)))
    return {"privilege", true, "may load tracing programs"};
  return {"privilege", false,
          geteuid() == 0
              ? "eBPF needs CAP_BPF and CAP_PERFMON; give this container both"
              : "eBPF needs root; run agent with sudo, or start the daemon, for exact figures"};
}

}  // namespace

std::vector<Requirement> ebpf_requirements() {
  return {recent_kernel(), kernel_btf(), no_lockdown(), privilege()};
}

Result<std::unique_ptr<Source>> open_ebpf_source(const SourceOptions& options) {
  for (const Requirement& requirement : ebpf_requirements())
    if (!requirement.met) return fail("{}", requirement.finding);
  auto tracker = Tracker::load(options);
  if (tracker) return std::make_unique<EbpfSource>(*std::move(tracker));
  if (tracker.error().code == EPERM)
    return fail(
        "a user namespace or a security policy forbids eBPF here; run agent as the host's root");
  return fail("{}; 'TIDEMARK_LOG=debug agent doctor' shows why", tracker.error().message);
}

}  // namespace tidemark
