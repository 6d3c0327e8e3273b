#include "protocol/pool_client.h"

namespace tidemark {
namespace {

constexpr Seconds kPatienceForPool{1};
constexpr Seconds kBetweenTries{0.25};
// The daemon wakes a client for a grant. Polling only refreshes the reason for a wait.
constexpr Seconds kBetweenLooks{2};

void take_answer(const ClaimAnswer& answer, ClaimState& state) {
  state.why = answer.why.value_or("");
  if (answer.refusal) state.refusal = *answer.refusal;
  if (!answer.granted_at || state.granted()) return;
  state.grant.grant_at(*answer.granted_at);
  state.grant.gpus = answer.gpus;
}

}  // namespace

Result<PoolClient> PoolClient::open(std::string socket) {
  PoolClient client(std::move(socket));
  TRY(client.exchange());
  return client;
}

PoolClient::Id PoolClient::claim(std::string label, Amounts needs) {
  const PoolGrant asked{.needs = std::move(needs), .asked_at = wall_clock()};
  claims_[next_id_] = {std::move(label), {asked}};
  tell_soon();
  return next_id_++;
}

void PoolClient::started(Id id, pid_t root) {
  claims_.at(id).root = root;
  tell_soon();
}

void PoolClient::release(Id id, Outcome outcome) {
  if (claims_.erase(id) == 0) return;
  released_[id] = outcome;
  next_update_ = now();  // Even between tries: this process may be about to exit.
}

void PoolClient::tell_soon() {
  if (!failing_) next_update_ = now();
}

ClaimList PoolClient::declaration() const {
  ClaimList list;
  for (const auto& [id, claim] : claims_)
    if (!claim.state.refusal)
      list.claims.push_back({id, claim.label, claim.state.grant.needs, claim.root});
  for (const auto& [id, outcome] : released_) list.released.push_back({id, outcome});
  return list;
}

Status PoolClient::exchange() {
  if (link_ && link_->lost()) link_.reset();
  if (!link_) link_ = TRY(DaemonLink::open(socket_));
  const ClaimAnswers reply = TRY(link_->ask(op::claims, declaration(), kPatienceForPool));
  released_.clear();
  capacities_ = reply.capacities;
  for (const ClaimAnswer& answer : reply.claims) take_answer(answer, claims_.at(answer.id).state);
  return {};
}

void PoolClient::update() {
  const auto has_news = [this] { return link_ && (link_->was_woken() || link_->lost()); };
  if (const bool news = has_news(); now() < next_update_ && (failing_ || !news)) return;
  const Status told = exchange();
  failing_ = !told;
  next_update_ = Instant::max();
  for (auto& [id, claim] : claims_) {
    if (claim.state.granted() || claim.state.refusal) continue;
    if (failing_) claim.state.why = told.error().message;
    next_update_ = now() + kBetweenLooks;
  }
  if (failing_)
    next_update_ = now() + kBetweenTries;
  else if (has_news())  // A wake-up came with the reply.
    next_update_ = now();
}

}  // namespace tidemark
