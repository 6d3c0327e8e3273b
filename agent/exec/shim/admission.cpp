#include "exec/shim/admission.h"

namespace tidemark {

Admission::Admission(PoolClient pool, std::string label, Amounts needs)
    : pool_(std::move(pool)), id_(pool_.claim(std::move(label), std::move(needs))) {}

Status Admission::await(SignalInbox* signals,
                        const std::function<void(const std::string&)>& tell_why) {
  const ClaimState& state = pool_.state(id_);
  for (std::string told;;) {
    pool_.update();
    while (const auto signal = signals != nullptr ? signals->take() : std::nullopt)
      if (asks_to_end(signal->number))
        return fail(ErrorKind::cancelled, "it was cancelled while it waited for the pool");
    if (state.refusal) return fail("the command {}", *state.refusal);
    if (state.granted()) return {};
    if (tell_why && std::exchange(told, state.why) != state.why) tell_why(told);
    wait_readable({pool_.wake_fd(), signals != nullptr ? signals->fd() : -1}, pool_.next_update());
  }
}

void Admission::accompany(WrapOptions& wrapping) {
  wrapping.companions.push_back(this);
  if (const Amount cpus = amount_of(grant().needs, kCpuSlots);
      cpus > 0 && wrapping.supervision.meter != nullptr)
    wrapping.supervision.meter->grant(static_cast<double>(cpus));
}

void Admission::started(pid_t root) {
  pool_.started(id_, root);
  pool_.update();
}

void Admission::end(RunRecord& record) {
  record.grant = grant();
  pool_.release(id_, *record.outcome);
  pool_.update();
}

}  // namespace tidemark
