#include "dag/engine/grants.h"

#include "exec/grant.h"

namespace tidemark {
namespace {

class OwnGrants final : public GrantSource {
 public:
  explicit OwnGrants(bool names_gpus) : names_gpus_(names_gpus) {}

  void ask(TaskIndex task, const DagDispatcher& dispatcher) override {
    PoolGrant grant{.needs = dispatcher.need(task), .asked_at = wall_clock()};
    grant.grant_at(grant.asked_at);
    if (names_gpus_)
      for (const int index : dispatcher.pool().gpus(task)) grant.gpus.push_back(*gpu_name(index));
    answers_.push_back({task, std::move(grant)});
  }

  std::vector<Answer> take_answers() override { return std::exchange(answers_, {}); }

 private:
  bool names_gpus_;
  std::vector<Answer> answers_;
};

class DaemonGrants final : public GrantSource {
 public:
  DaemonGrants(PoolClient client, std::string dag_name, const Dag& dag)
      : client_(std::move(client)), dag_name_(std::move(dag_name)), dag_(dag) {}

  // A quarter of the claims that the daemon allows a user.
  [[nodiscard]] std::size_t most_at_once() const override { return 256; }

  void ask(TaskIndex task, const DagDispatcher& dispatcher) override {
    claims_[task] = {client_.claim(dag_name_ + '/' + dag_.id(task), dispatcher.need(task))};
  }

  std::vector<Answer> take_answers() override {
    client_.update();
    std::vector<Answer> answers;
    for (auto& [task, claim] : claims_) {
      const ClaimState& state = client_.state(claim.id);
      if (claim.answered || !(state.granted() || state.refusal)) continue;
      claim.answered = true;
      answers.push_back({task, state.grant});
      if (state.refusal) answers.back().grant = fail("{}", *state.refusal);
    }
    return answers;
  }

  [[nodiscard]] int wake_fd() const override { return client_.wake_fd(); }
  [[nodiscard]] Instant next_update() const override { return client_.next_update(); }

  void launched(TaskIndex task, pid_t root) override { client_.started(claims_.at(task).id, root); }

  void release(TaskIndex task, Outcome outcome) override {
    if (const auto claim = claims_.extract(task)) client_.release(claim.mapped().id, outcome);
  }

  [[nodiscard]] std::string why(TaskIndex task) const override {
    const auto found = claims_.find(task);
    return found == claims_.end() ? "" : client_.state(found->second.id).why;
  }

 private:
  struct Claim {
    PoolClient::Id id = 0;
    bool answered = false;
  };

  PoolClient client_;
  std::string dag_name_;
  const Dag& dag_;
  std::map<TaskIndex, Claim> claims_;
};

}  // namespace

Result<std::unique_ptr<GrantSource>> own_grants(const Amounts& pool) {
  if (const Amount gpus = amount_of(pool, kGpu); gpus > 0 && !gpu_name(gpus - 1))
    return fail("the pool has gpu={}, but CUDA_VISIBLE_DEVICES lists fewer; change one of them",
                gpus);
  return std::make_unique<OwnGrants>(true);
}

std::unique_ptr<GrantSource> cluster_grants() { return std::make_unique<OwnGrants>(false); }

std::optional<PoolClient> share_daemons_pool(DagConfig& config) {
  if (config.own_pool) return std::nullopt;
  auto daemon = PoolClient::open(daemon_socket());
  if (!daemon) return std::nullopt;
  config.pool = daemon->capacities();
  return *std::move(daemon);
}

std::unique_ptr<GrantSource> daemon_grants(PoolClient client, std::string dag_name,
                                           const Dag& dag) {
  return std::make_unique<DaemonGrants>(std::move(client), std::move(dag_name), dag);
}

}  // namespace tidemark
