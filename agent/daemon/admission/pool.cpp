#include "daemon/admission/pool.h"

#include <algorithm>

#include "base/identity.h"
#include "base/log.h"
#include "base/text.h"
#include "config/sections.h"
#include "daemon/admission/claim_book.h"
#include "exec/grant.h"
#include "measure/proc/procfs.h"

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

ClaimAnswer answer_for(const ClaimBook& book, Count id, const Checked<ClaimBook::Ticket>& ticket) {
  if (!ticket) return {.id = id, .refusal = ticket.error()};
  const PoolGrant& grant = book.claims().at(*ticket).grant;
  if (!grant.granted_at) return {.id = id, .why = book.why_waiting(*ticket)};
  return {.id = id, .granted_at = grant.granted_at, .gpus = grant.gpus};
}

BatchJob as_batch_job(const Claim& claim) {
  const ProcessIdentity& process = claim.process;
  return {.id = fmt::format("{}.{}.{}", process.pid, process.start_ticks, claim.id),
          .submitted_at = claim.grant.asked_at,
          .started_at = claim.grant.granted_at};
}

}  // namespace

Pool::Pool(const Core& core, OnChange on_change)
    : loop_(core.loop), on_change_(std::move(on_change)), file_(core.state.claims(), boot_id()) {
  core.router.on(
      op::pool, [this](const Caller& caller, Nothing) { return describe_pool(book_, caller.uid); });
  core.router.on(op::claims, std::bind_front(&Pool::hear, this));
  core.router.on_disconnect([this](const Peer& peer) { disconnected(peer); });
}

void Pool::configure(const Config& config) {
  for (const Ticket ticket : book_.set_terms(terms_of(config))) {
    // It hears why when it lists the claim again.
    Peer* peer = clients_.at(book_.claims().at(ticket)).peer;
    end(ticket, Outcome::failure);
    if (peer != nullptr) peer->wake();
  }
  settle();
}

void Pool::start() {
  for (Claim& claim : file_.load()) std::ignore = queue(std::move(claim));
  std::vector<Claimant> dead;
  for (const auto& [claimant, client] : clients_)
    if (!follow(claimant)) dead.push_back(claimant);
  for (const Claimant& claimant : dead) claimant_exited(claimant);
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
  return exit.wait ||
         watch(claimant.process, exit, [this, claimant] { claimant_exited(claimant); });
}

void Pool::claimant_exited(const Claimant& claimant) {
  const auto client = clients_.extract(claimant);
  for (const auto& entry : client.mapped().tickets) {
    const Ticket ticket = entry.second;
    const auto abandon = [this, ticket] { end(ticket, std::nullopt); };
    if (!watch(book_.claims().at(ticket).root, orphans_[ticket], abandon)) abandon();
  }
}

Result<ClaimAnswers> Pool::hear(const Caller& caller, const ClaimList& list) {
  const Claimant claimant{
      caller.uid, {caller.pid, Procfs().stat(caller.pid).value_or(ProcessStat()).start_ticks}};
  if (!follow(claimant)) {
    claimant_exited(claimant);
    settle();
    return fail(ErrorKind::conflict, "the daemon cannot follow this process");
  }
  Client& client = clients_.at(claimant);
  client.peer = caller.peer;
  drop_unlisted(client, list);
  std::vector<Checked<Ticket>> tickets;
  for (const ClaimRequest& claim : list.claims) tickets.push_back(take_listed(claimant, claim));
  settle(caller.peer);

  ClaimAnswers answers{book_.ceiling(!is_trusted(caller.uid))};
  for (std::size_t i = 0; i < tickets.size(); ++i)
    answers.claims.push_back(answer_for(book_, list.claims[i].id, tickets[i]));
  return answers;
}

void Pool::drop_unlisted(const Client& client, const ClaimList& list) {
  auto unlisted = client.tickets;
  for (const ClaimRequest& claim : list.claims) unlisted.erase(claim.id);
  std::map<Count, std::optional<Outcome>> outcomes;
  for (const auto& [id, outcome] : list.released) outcomes[id] = outcome;
  for (const auto& [id, ticket] : unlisted) end(ticket, outcomes[id]);
}

Checked<Pool::Ticket> Pool::take_listed(const Claimant& claimant, const ClaimRequest& listed) {
  const auto& tickets = clients_.at(claimant).tickets;
  if (const auto known = tickets.find(listed.id); known != tickets.end()) {
    const Claim& claim = book_.claims().at(known->second);
    const pid_t root = listed.root;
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
  Amounts needs = listed.needs;
  std::erase_if(needs, [](const auto& need) { return need.second == 0; });
  return queue({claimant,
                listed.id,
                under_quota,
                printable(listed.label, kLongestLabel),
                {.needs = std::move(needs), .asked_at = wall_clock()}});
}

Checked<Pool::Ticket> Pool::queue(Claim claim) {
  auto ticket = book_.add(std::move(claim));
  if (!ticket) return ticket;
  const Claim& added = book_.claims().at(*ticket);
  clients_[added].tickets[added.id] = *ticket;
  ++claims_of_[added.owner];
  on_change_(as_batch_job(added));
  unsaved_ = true;
  return ticket;
}

// There is no outcome if the claimant died first.
void Pool::end(Ticket ticket, std::optional<Outcome> outcome) {
  const Claim& claim = book_.claims().at(ticket);
  BatchJob worker = as_batch_job(claim);
  worker.finished_at = wall_clock();
  worker.status = std::string(outcome ? name_of(*outcome) : "lost");
  on_change_(std::move(worker));
  if (const auto client = clients_.find(claim); client != clients_.end())
    client->second.tickets.erase(claim.id);
  --claims_of_[claim.owner];
  orphans_.erase(ticket);
  book_.remove(ticket);
  unsaved_ = true;
}

// Nobody hears of a grant before it is saved.
void Pool::settle(const Peer* asking) {
  std::set<Peer*> to_wake;
  for (const Ticket ticket : book_.settle(wall_clock())) {
    const Claim& claim = book_.claims().at(ticket);
    to_wake.insert(clients_.at(claim).peer);
    on_change_(as_batch_job(claim));
    ++grants_;
    waited_ += *claim.grant.wait_seconds;
    unsaved_ = true;
  }
  if (unsaved_) {
    const Status saved = file_.save(book_);
    if (!std::exchange(saving_fails_, !saved) && !saved)
      log_error("a restart would forget the pool's grants: " + saved.error().message);
    unsaved_ = !saved;
  }
  for (Peer* peer : to_wake)
    if (peer != nullptr && peer != asking) peer->wake();
}

void Pool::disconnected(const Peer& peer) {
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
