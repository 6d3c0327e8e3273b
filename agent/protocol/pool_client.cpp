#include "protocol/pool_client.h"

namespace tidemark {
namespace {

constexpr Seconds kPatienceForPool{1};
constexpr Seconds kBetweenTries{0.25};
// A grant wakes us. This is for the reasons alone.
constexpr Seconds kBetweenLooks{2};

void take_answer(const Json& answer, ClaimState& state) {
  state.why = answer.value("why", "");
  if (answer.contains("refusal")) state.refusal = answer["refusal"];
  if (!answer.contains("granted_at") || state.granted()) return;
  state.grant.granted_at = parse_iso_8601(answer["granted_at"]);
  state.grant.gpus = answer.at("gpus");
}

}  // namespace

Result<PoolClient> PoolClient::open(std::string socket) {
  PoolClient client(std::move(socket));
  TRY(client.exchange());
  return client;
}

PoolClient::Id PoolClient::claim(std::string label, Amounts needs) {
  const PoolGrant asked{.needs = std::move(needs), .asked_at = std::chrono::system_clock::now()};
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

Json PoolClient::declaration() const {
  Json claims = Json::array();
  for (const auto& [id, claim] : claims_)
    if (!claim.state.refusal)
      claims.push_back({{"id", id},
                        {"label", claim.label},
                        {"needs", claim.state.grant.needs},
                        {"root", claim.root}});
  Json released = Json::array();
  for (const auto& [id, outcome] : released_)
    released.push_back({{"id", id}, {"outcome", static_cast<int>(outcome)}});
  return {{"ask", "claims"}, {"claims", std::move(claims)}, {"released", std::move(released)}};
}

Status PoolClient::exchange() {
  if (link_ && link_->lost()) link_.reset();
  if (!link_) link_ = TRY(DaemonLink::open(socket_));
  const Json reply = TRY(link_->ask_json(declaration(), kPatienceForPool));
  released_.clear();
  capacities_ = reply.at("capacities").get<Amounts>();
  for (const Json& answer : reply.at("claims"))
    take_answer(answer, claims_.at(answer.at("id")).state);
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
  else if (has_news())  // It came with the reply.
    next_update_ = now();
}

}  // namespace tidemark
