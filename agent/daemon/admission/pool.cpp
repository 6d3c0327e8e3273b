#include "daemon/admission/pool.h"

#include <algorithm>

#include "base/identity.h"
#include "base/log.h"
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

Seconds time_waited(const PoolGrant& grant) {
  return std::max(grant.granted_at.value_or(wall_clock()) - grant.asked_at, Seconds::zero());
}

// Only a trusted viewer sees the label, the owner and the pid of another user's claim.
ClaimView describe_claim(const Claim& claim, uid_t viewer) {
  ClaimView view{claim.grant};
  if (is_trusted(viewer) || viewer == claim.owner)
    view = {claim.grant, claim.label, claim.owner, claim.process.pid};
  view.wait_seconds = time_waited(claim.grant);
  return view;
}

PoolView describe_pool(const ClaimBook& book, uid_t viewer) {
  const PoolTerms& terms = book.terms();
  const Amounts allocated = book.allocated();
  const Amounts wanted = book.wanted();
  PoolView pool;
  for (const auto& [name, capacity] : terms.capacities)
    pool.resources[name] = {
        capacity, allocated.at(name), std::max<Amount>(capacity - allocated.at(name), 0),
        wanted.at(name),
        terms.quota.contains(name) ? std::optional(terms.quota.at(name)) : std::nullopt};
  for (const auto& [ticket, claim] : book.claims()) {
    ClaimView& view =
        (claim.granted() ? pool.holders : pool.waiters).emplace_back(describe_claim(claim, viewer));
    if (!claim.granted()) view.why = book.why_waiting(ticket);
  }
  return pool;
}

class Pool final : public Feature {
 public:
  Pool(const Core& core, OnClaimChange on_change)
      : loop_(core.loop), on_change_(std::move(on_change)), file_(core.state.claims(), boot_id()) {
    core.router.on(op::pool, [this](const Caller& caller, Nothing) {
      return describe_pool(book_, caller.uid);
    });
    core.router.on(op::claims, std::bind_front(&Pool::update_claims, this));
    core.router.on_disconnect([this](const Peer& peer) { disconnected(peer); });
  }

  void configure(const Config& config) override {
    for (const Ticket ticket : book_.set_terms(terms_of(config))) {
      // The claimant learns why when it lists the claim again.
      Peer* peer = clients_.at(book_.claims().at(ticket)).peer;
      end(ticket, Outcome::failure);
      if (peer != nullptr) peer->wake();
    }
    settle();
  }

  void start() override {
    for (Claim& claim : file_.load()) std::ignore = queue(std::move(claim));
    std::vector<Claimant> dead;
    for (const auto& [claimant, client] : clients_)
      if (!follow(claimant)) dead.push_back(claimant);
    for (const Claimant& claimant : dead) claimant_exited(claimant);
    settle();
  }

  void add_metrics(Exposition& out) const override {
    const auto by_resource = [&](const char* name, const char* help, const Amounts& amounts) {
      out.family(name, MetricType::Gauge, help);
      for (const auto& [resource, amount] : amounts)
        out.add(static_cast<double>(amount), {{"resource", resource}});
    };
    by_resource("pool_capacity", "What the pool has.", book_.terms().capacities);
    by_resource("pool_allocated", "What is granted.", book_.allocated());
    by_resource("pool_wanted", "What the waiters ask for.", book_.wanted());

    double holders = 0;
    double waiters = 0;
    Seconds oldest{};
    for (const auto& [ticket, claim] : book_.claims()) {
      ++(claim.granted() ? holders : waiters);
      if (!claim.granted()) oldest = std::max(oldest, time_waited(claim.grant));
    }
    out.single("pool_holders", MetricType::Gauge, "Claims that are granted.", holders);
    out.single("pool_waiters", MetricType::Gauge, "Claims that wait.", waiters);
    out.single("pool_oldest_wait_seconds", MetricType::Gauge,
               "The longest wait that still goes on.", oldest.count());
    out.single("pool_grants_total", MetricType::Counter, "Claims that were granted.", grants_);
    out.single("pool_wait_seconds_total", MetricType::Counter, "How long those had waited.",
               waited_.count());
  }

 private:
  using Ticket = ClaimBook::Ticket;

  struct ExitWatch {
    Fd process;
    EventLoop::Wait wait;
  };
  struct Client {
    std::map<std::uint64_t, Ticket> tickets;  // By the client's own ids.
    Peer* peer = nullptr;
    ExitWatch exit;
  };

  // Says whether the process exists. The pidfd is opened first, in case the pid is then reused.
  bool watch(ProcessIdentity process, ExitWatch& exit, EventLoop::Callback on_exit) {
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

  bool follow(const Claimant& claimant) {
    ExitWatch& exit = clients_[claimant].exit;
    return exit.wait ||
           watch(claimant.process, exit, [this, claimant] { claimant_exited(claimant); });
  }

  // The grants of a claimant that has exited last for as long as their commands do.
  void claimant_exited(const Claimant& claimant) {
    const auto client = clients_.extract(claimant);
    for (const auto& entry : client.mapped().tickets) {
      const Ticket ticket = entry.second;
      const auto abandon = [this, ticket] { end(ticket, std::nullopt); };
      if (!watch(book_.claims().at(ticket).root, orphans_[ticket], abandon)) abandon();
    }
  }

  Result<ClaimAnswers> update_claims(const Caller& caller, const ClaimList& list) {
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
    tickets.reserve(list.claims.size());
    for (const ClaimRequest& claim : list.claims) tickets.push_back(take_listed(claimant, claim));
    settle(caller.peer);

    ClaimAnswers answers{book_.ceiling(!is_trusted(caller.uid))};
    for (std::size_t i = 0; i < tickets.size(); ++i)
      answers.claims.push_back(answer_for(book_, list.claims[i].id, tickets[i]));
    return answers;
  }

  void drop_unlisted(const Client& client, const ClaimList& list) {
    auto unlisted = client.tickets;
    for (const ClaimRequest& claim : list.claims) unlisted.erase(claim.id);
    std::map<Count, std::optional<Outcome>> outcomes;
    for (const auto& [id, outcome] : list.released) outcomes[id] = outcome;
    for (const auto& [id, ticket] : unlisted) end(ticket, outcomes[id]);
  }

  Checked<Ticket> take_listed(const Claimant& claimant, const ClaimRequest& listed) {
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

  Checked<Ticket> queue(Claim claim) {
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
  void end(Ticket ticket, std::optional<Outcome> outcome) {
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

  // Grants what can be granted, and saves the claims before it wakes any claimant.
  void settle(const Peer* asking = nullptr) {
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

  void disconnected(const Peer& peer) {
    for (auto& [claimant, client] : clients_)
      if (client.peer == &peer) client.peer = nullptr;
    std::erase_if(clients_, [](const auto& entry) {
      return entry.second.peer == nullptr && entry.second.tickets.empty();
    });
  }

  EventLoop& loop_;
  OnClaimChange on_change_;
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

}  // namespace

std::unique_ptr<Feature> open_pool(const Core& core, OnClaimChange on_change) {
  return std::make_unique<Pool>(core, std::move(on_change));
}

}  // namespace tidemark
