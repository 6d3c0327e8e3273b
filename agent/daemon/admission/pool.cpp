#include "daemon/admission/pool.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "config/sections.h"
#include "daemon/admission/pool_view.h"
#include "daemon/jobs/state_folder.h"
#include "exec/grant.h"
#include "exec/limits.h"
#include "measure/proc/procfs.h"
#include "store/ledger/job_history.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostClaimsAUser = 1024;
constexpr std::size_t kLongestLabel = 200;
constexpr Amount kMostGpus = 4096;

PoolTerms terms_of(const Config& config) {
  PoolTerms terms{with_host_defaults(config.pool), config.quota.pool};
  const Amount declared = amount_of(terms.capacities, kGpu);
  for (Amount index = 0; index < std::min(declared, kMostGpus); ++index)
    if (auto name = gpu_name(index)) terms.gpus.push_back(*std::move(name));
  if (std::ssize(terms.gpus) < declared) {
    terms.capacities[kGpu] = std::ssize(terms.gpus);
    log_error(fmt::format("the pool has gpu={}, and not {}: see CUDA_VISIBLE_DEVICES",
                          terms.gpus.size(), declared));
  }
  return terms;
}

Json answer_for(const ClaimBook& book, const Checked<ClaimBook::Ticket>& ticket) {
  if (!ticket) return {{"refusal", ticket.error()}};
  const PoolGrant& grant = book.claims().at(*ticket).grant;
  if (!grant.granted_at) return {{"why", book.why_waiting(*ticket)}};
  return {{"granted_at", iso_8601(*grant.granted_at)}, {"gpus", grant.gpus}};
}

QueueWorker worker_of(const Claim& claim) {
  const ProcessIdentity& process = claim.claimant.process;
  return {.id = fmt::format("{}.{}.{}", process.pid, process.start_ticks, claim.id),
          .submitted_at = claim.grant.asked_at,
          .started_at = claim.grant.granted_at};
}

}  // namespace

Pool::Pool(const Core& core, Witness witness)
    : loop_(core.loop),
      witness_(std::move(witness)),
      file_(core.state.claims(), read_file("/proc/sys/kernel/random/boot_id").value_or("")) {}

void Pool::configure(const Config& config) {
  for (const Ticket ticket : book_.set_terms(terms_of(config))) {
    // It hears why when it lists the claim again.
    Peer* peer = clients_.at(book_.claims().at(ticket).claimant).peer;
    end(ticket, Outcome::failure);
    if (peer != nullptr) peer->send({{"tell", "wake"}});
  }
  settle();
}

void Pool::start() {
  for (Claim& claim : file_.load()) std::ignore = queue(std::move(claim));
  std::vector<Claimant> dead;
  for (const auto& [claimant, client] : clients_)
    if (!follow(claimant)) dead.push_back(claimant);
  for (const Claimant& claimant : dead) bury(claimant);
  settle();
}

// If the pid is still that process's after the pidfd was opened, the pidfd names it.
bool Pool::watch(ProcessIdentity process, ExitWatch& exit, EventLoop::Callback on_exit) {
  exit.process = open_pidfd(process.pid);
  const auto stat = Procfs().stat(process.pid);
  if (!exit.process || !stat || stat->start_ticks != process.start_ticks) return false;
  exit.wait = loop_.when(exit.process.get(), EventLoop::Ready::to_read,
                         [this, on_exit = std::move(on_exit)] {
                           on_exit();
                           settle();
                         });
  return true;
}

bool Pool::follow(const Claimant& claimant) {
  ExitWatch& exit = clients_[claimant].exit;
  return exit.wait || watch(claimant.process, exit, [this, claimant] { bury(claimant); });
}

void Pool::bury(const Claimant& claimant) {
  const auto client = clients_.extract(claimant);
  for (const auto& entry : client.mapped().tickets) {
    const Ticket ticket = entry.second;
    const auto abandon = [this, ticket] { end(ticket, std::nullopt); };
    if (!watch(book_.claims().at(ticket).root, orphans_[ticket], abandon)) abandon();
  }
}

bool Pool::answer(const Caller& caller, const Json& question, const Respond& respond) {
  if (question.at("ask") == "pool")
    respond(Reply::of(describe_pool(book_, caller.uid)));
  else if (question.at("ask") == "claims" && caller.peer != nullptr)
    respond(hear(caller, question));
  else
    return false;
  return true;
}

Reply Pool::hear(const Caller& caller, const Json& declaration) {
  const Claimant claimant{
      caller.uid, {caller.pid, Procfs().stat(caller.pid).value_or(ProcessStat()).start_ticks}};
  if (!follow(claimant)) {
    bury(claimant);
    settle();
    return Reply::refusal(Reply::conflict, "the daemon cannot follow this process");
  }
  Client& client = clients_.at(claimant);
  client.peer = caller.peer;
  const Json& listed = declaration.at("claims");
  std::vector<Checked<Ticket>> tickets;
  try {
    drop_unlisted(client, declaration);
    for (const Json& claim : listed) tickets.push_back(take_listed(claimant, claim));
  } catch (const Json::exception&) {
    settle();
    throw;
  }
  settle(caller.peer);

  Json answers = Json::array();
  for (const auto& ticket : tickets) {
    Json answer = answer_for(book_, ticket);
    answer["id"] = listed.at(answers.size()).at("id");
    answers.push_back(std::move(answer));
  }
  return Reply::of(
      {{"capacities", book_.ceiling(!is_trusted(caller.uid))}, {"claims", std::move(answers)}});
}

void Pool::drop_unlisted(const Client& client, const Json& declaration) {
  auto unlisted = client.tickets;
  for (const Json& claim : declaration.at("claims")) unlisted.erase(claim.at("id"));
  std::map<std::uint64_t, std::optional<Outcome>> outcomes;
  for (const Json& released : declaration.at("released"))
    if (const auto outcome = released.at("outcome").get<std::uint8_t>();
        outcome <= static_cast<std::uint8_t>(Outcome::interrupted))
      outcomes[released.at("id")] = static_cast<Outcome>(outcome);
  for (const auto& [id, ticket] : unlisted) end(ticket, outcomes[id]);
}

Checked<Pool::Ticket> Pool::take_listed(const Claimant& claimant, const Json& listed) {
  const auto id = listed.at("id").get<std::uint64_t>();
  const auto& tickets = clients_.at(claimant).tickets;
  if (const auto known = tickets.find(id); known != tickets.end()) {
    const Claim& claim = book_.claims().at(known->second);
    const auto root = listed.at("root").get<pid_t>();
    const auto stat =
        claim.granted() && root != claim.root.pid ? Procfs().stat(root) : std::nullopt;
    if (stat && stat->parent == claimant.process.pid) {
      book_.set_root(known->second, {root, stat->start_ticks});
      unsaved_ = true;
    }
    return known->second;
  }
  const bool under_quota = !is_trusted(claimant.owner);
  if (under_quota && claims_of_[claimant.owner] >= kMostClaimsAUser)
    return tl::unexpected(
        fmt::format("is one claim too many: a user may have {}", kMostClaimsAUser));
  auto needs = listed.at("needs").get<Amounts>();
  std::erase_if(needs, [](const auto& need) { return need.second == 0; });
  return queue(
      {.claimant = claimant,
       .id = id,
       .under_quota = under_quota,
       .label = printable(listed.at("label").get<std::string>(), kLongestLabel),
       .grant = {.needs = std::move(needs), .asked_at = std::chrono::system_clock::now()}});
}

Checked<Pool::Ticket> Pool::queue(Claim claim) {
  auto ticket = book_.add(std::move(claim));
  if (!ticket) return ticket;
  const Claim& added = book_.claims().at(*ticket);
  clients_[added.claimant].tickets[added.id] = *ticket;
  ++claims_of_[added.claimant.owner];
  witness_(worker_of(added));
  unsaved_ = true;
  return ticket;
}

// There is no outcome if the claimant died first.
void Pool::end(Ticket ticket, std::optional<Outcome> outcome) {
  const Claim& claim = book_.claims().at(ticket);
  QueueWorker worker = worker_of(claim);
  worker.finished_at = std::chrono::system_clock::now();
  worker.status = outcome ? kOutcomeNames.at(static_cast<std::size_t>(*outcome)) : "lost";
  witness_(std::move(worker));
  if (const auto client = clients_.find(claim.claimant); client != clients_.end())
    client->second.tickets.erase(claim.id);
  --claims_of_[claim.claimant.owner];
  orphans_.erase(ticket);
  book_.remove(ticket);
  unsaved_ = true;
}

// Nobody hears of a grant before it is saved.
void Pool::settle(const Peer* asking) {
  std::set<Peer*> to_wake;
  for (const Ticket ticket : book_.settle(std::chrono::system_clock::now())) {
    const Claim& claim = book_.claims().at(ticket);
    to_wake.insert(clients_.at(claim.claimant).peer);
    witness_(worker_of(claim));
    ++grants_;
    waited_ += std::max<Seconds>(*claim.grant.granted_at - claim.grant.asked_at, {});
    unsaved_ = true;
  }
  if (unsaved_) {
    const Status saved = file_.save(book_);
    if (!std::exchange(saving_fails_, !saved) && !saved)
      log_error("a restart would forget the pool's grants: " + saved.error().message);
    unsaved_ = !saved;
  }
  for (Peer* peer : to_wake)
    if (peer != nullptr && peer != asking) peer->send({{"tell", "wake"}});
}

void Pool::peer_left(const Peer& peer) {
  for (auto& [claimant, client] : clients_)
    if (client.peer == &peer) client.peer = nullptr;
  std::erase_if(clients_, [](const auto& entry) {
    return entry.second.peer == nullptr && entry.second.tickets.empty();
  });
}

void Pool::add_metrics(Exposition& out) const {
  add_pool_gauges(book_, out);
  out.single("pool_grants_total", MetricType::Counter, "Claims that were granted.", grants_);
  out.single("pool_wait_seconds_total", MetricType::Counter, "How long those had waited.",
             waited_.count());
}

}  // namespace tidemark
