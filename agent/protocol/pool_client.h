#pragma once

#include <map>

#include "model/pool.h"
#include "protocol/daemon_link.h"

namespace tidemark {

struct ClaimState {
  PoolGrant grant;
  std::string why;                     // Why it is still waiting.
  std::optional<std::string> refusal;  // Why it can never be granted.

  [[nodiscard]] bool granted() const { return grant.granted_at.has_value(); }
};

// This process's claims on the daemon's pool. There may be one such client in a process.
//
// Claims belong to the process and not to its connection, and each message lists them all. So they
// outlast a restart of the daemon, and nothing is lost with a message.
class PoolClient {
 public:
  using Id = Count;

  // Connects at the first update(), and keeps trying until a daemon answers.
  explicit PoolClient(std::string socket) : socket_(std::move(socket)) {}
  // Fails unless a daemon answers now.
  static Result<PoolClient> open(std::string socket);

  // The most that this user can hold, as the daemon last told it.
  [[nodiscard]] const Amounts& capacities() const { return capacities_; }

  // These three take effect at the next update().
  Id claim(std::string label, Amounts needs);
  // Ties a grant to the command's process too, so that it is kept if this process is killed.
  void started(Id id, pid_t root);
  // Gives a grant back, or leaves the line.
  void release(Id id, Outcome outcome = Outcome::cancelled);

  [[nodiscard]] const ClaimState& state(Id id) const { return claims_.at(id).state; }

  // Call it by next_update(), and when wake_fd() is readable. A daemon that hangs can hold it up
  // for a second.
  void update();
  [[nodiscard]] int wake_fd() const { return link_ ? link_->fd() : -1; }
  [[nodiscard]] Instant next_update() const { return next_update_; }

 private:
  struct OwnClaim {
    std::string label;
    ClaimState state;
    pid_t root = 0;
  };

  void tell_soon();
  [[nodiscard]] ClaimList declaration() const;
  Status exchange();

  std::string socket_;
  std::optional<DaemonLink> link_;
  Amounts capacities_;
  std::map<Id, OwnClaim> claims_;
  std::map<Id, Outcome> released_;  // The releases that the daemon has yet to hear of.
  Id next_id_ = 1;
  Instant next_update_ = Instant::max();
  bool failing_ = false;
};

}  // namespace tidemark
