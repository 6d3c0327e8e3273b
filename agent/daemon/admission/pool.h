#pragma once

#include "daemon/admission/claim_book.h"
#include "daemon/admission/claim_file.h"
#include "daemon/jobs/feature.h"

namespace tidemark {

// The daemon's one pool. Shims, DAG runners and `agent run --needs` all claim through PoolClient.
// A claim lasts until its process drops it, or until that process and its command are both gone.
class Pool final : public Feature {
 public:
  // Hears of each claim when it is made, granted and ended.
  using OnChange = std::function<void(BatchJob)>;

  Pool(const Core& core, OnChange on_change);

  void configure(const Config& config) override;
  void start() override;

  void add_metrics(Exposition& out) const override;

 private:
  using Ticket = ClaimBook::Ticket;

  struct ExitWatch {
    Fd process;
    EventLoop::Wait wait;
  };
  struct Client {
    std::map<std::uint64_t, Ticket> tickets;  // By the ids that it gave them.
    Peer* peer = nullptr;
    ExitWatch exit;
  };

  // Says whether the process is there to be watched.
  bool watch(ProcessIdentity process, ExitWatch& exit, EventLoop::Callback on_exit);
  bool follow(const Claimant& claimant);
  // Its grants last for as long as their commands do.
  void claimant_exited(const Claimant& claimant);
  void disconnected(const Peer& peer);
  Result<ClaimAnswers> hear(const Caller& caller, const ClaimList& list);
  void drop_unlisted(const Client& client, const ClaimList& list);
  Checked<Ticket> take_listed(const Claimant& claimant, const ClaimRequest& listed);
  Checked<Ticket> queue(Claim claim);
  void end(Ticket ticket, std::optional<Outcome> outcome);
  void settle(const Peer* asking = nullptr);

  EventLoop& loop_;
  OnChange on_change_;
  ClaimBook book_;
  ClaimFile file_;
  std::map<Claimant, Client> clients_;
  std::map<Ticket, ExitWatch> orphans_;  // Grants of commands whose claimants have died.
  std::map<uid_t, std::size_t> claims_of_;
  bool unsaved_ = false;
  bool saving_fails_ = false;
  double grants_ = 0;
  Seconds waited_{};
};

}  // namespace tidemark
