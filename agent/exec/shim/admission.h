#pragma once

#include <functional>

#include "exec/signals.h"
#include "exec/wrapper.h"
#include "protocol/pool_client.h"

namespace tidemark {

// The claim of one command on the daemon's pool, from its wait to its end.
class Admission final : public Companion {
 public:
  Admission(PoolClient pool, std::string label, Amounts needs);

  // Waits for the grant, and passes each new reason for the wait to `tell_why`. If `signals` gives
  // a signal that asks us to end, the error is of the kind `cancelled`.
  Status await(SignalInbox* signals, const std::function<void(const std::string&)>& tell_why = {});
  [[nodiscard]] const PoolGrant& grant() const { return pool_.state(id_).grant; }
  // Joins the wrapper's loop, so that the claim is kept up while the command runs.
  void accompany(WrapOptions& wrapping);
  // Gives the grant back, and puts it into the record.
  void end(RunRecord& record);

  void started(pid_t root) override;
  [[nodiscard]] Instant next_update() const override { return pool_.next_update(); }
  [[nodiscard]] std::vector<int> wake_fds() const override { return {pool_.wake_fd()}; }
  void update() override { pool_.update(); }

 private:
  PoolClient pool_;
  PoolClient::Id id_;
};

}  // namespace tidemark
