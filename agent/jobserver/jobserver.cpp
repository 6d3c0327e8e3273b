#include "jobserver/jobserver.h"

#include <algorithm>
#include <csignal>
#include <ctime>

#include "accounting/proc/node_counters.h"
#include "base/text.h"
#include "base/units.h"
#include "jobserver/build_jobs.h"
#include "jobserver/make_flags.h"

namespace tidemark {
namespace {

constexpr Seconds kSoonestLook{0.01};
constexpr Seconds kLatestLook{0.1};
constexpr double kMostTimeLooking = 0.02;

Result<JobserverUse> terms_for(const JobserverOptions& options) {
  const NodeCounters node = read_node_counters("");
  if (!options.budget && (!node.memory.total || !node.memory.used))
    return fail("cannot tell how much memory is free; give --memory-budget");
  const Bytes total = node.memory.total.value_or(0);
  const Bytes free = total - std::min(total, node.memory.used.value_or(0));
  const auto with_room_to_spare = [](Bytes most) { return most / 10 * 9; };
  return JobserverUse{
      .slots = std::min(options.slots.value_or(usable_cpus(node)), JobserverOptions::kMostSlots),
      .budget = std::min(options.budget.value_or(with_room_to_spare(free)),
                         with_room_to_spare(options.allowance))};
}

}  // namespace

Result<std::unique_ptr<Jobserver>> Jobserver::open(const JobserverOptions& options, Tree& tree,
                                                   const std::optional<User>& user) {
  if (const auto obstacle = Procfs().obstacle()) return fail("{}", *obstacle);
  const JobserverUse terms = TRY(terms_for(options));
  TokenPipes tokens = TRY(TokenPipes::open(user));
  const JobserverAddress address{tokens.clients_reader(), tokens.clients_writer(), tokens.fifo()};
  setenv("MAKEFLAGS", make_flags(environment("MAKEFLAGS"), terms.slots, address).c_str(), 1);
  unsetenv("CARGO_MAKEFLAGS");  // It would come first.
  return std::unique_ptr<Jobserver>(new Jobserver(terms, options, tree, std::move(tokens)));
}

// Ninja looks for tokens as it starts, and then only when a job ends.
Jobserver::Jobserver(JobserverUse use, const JobserverOptions& options, Tree& tree,
                     TokenPipes tokens)
    : use_(use),
      tree_(tree),
      tokens_(std::move(tokens)),
      forecast_(use.budget, options.job_memory),
      root_is_ninja_(options.command_is_ninja) {
  forecast_.observe(now(), {}, 1);
  offer({}, 0);
}

void Jobserver::offer(TokenCount tokens, Bytes memory) {
  const std::size_t free_slots = use_.slots - std::min(use_.slots, tokens.taken + 1);
  const std::size_t room = forecast_.room_for_jobs(memory);
  tokens_.offer(tokens, std::min(free_slots, room));
  holding_back_ = room == 0 && free_slots > 0;
}

// Ninja starts its next job with the token that it has just handed back, so it is made to wait for
// our answer. Only our own child is: another's parent, such as a shell or su, may act on a stop.
void Jobserver::started(pid_t root) {
  root_ = root;
  if (root_is_ninja_) tokens_.stop_at_each_write(root);
}

void Jobserver::stopped(int signal) {
  if (!root_is_ninja_ || signal != SIGSTOP) return;
  tokens_.collect();
  look();
  kill(root_, SIGCONT);
}

void Jobserver::update() {
  if (tokens_.collect() || now() >= next_look_) look();
}

void Jobserver::look() {
  const Instant began = now();
  const std::clock_t cpu_before = std::clock();
  if (holding_back_) use_.withheld += began - last_look_;
  const auto jobs = sample_jobs(Procfs(), root_);
  const Bytes memory = tree_.memory_now();
  // Counted last, since a token that was taken meanwhile is a job that was not seen.
  const TokenCount tokens = tokens_.count();
  forecast_.observe(began, jobs, tokens.taken + 1);
  offer(tokens, memory);

  use_.most_jobs = std::max(use_.most_jobs, tokens.taken + 1);
  most_seen_ = std::max(most_seen_, jobs.size());
  last_look_ = began;
  const Seconds cost(static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC);
  next_look_ = now() + std::clamp(cost / kMostTimeLooking, kSoonestLook, kLatestLook);
}

void Jobserver::end(RunRecord& record) const {
  record.jobserver = use_;
  record.jobserver->largest_job = forecast_.largest_job();
  if (!record.resources || record.resources->max_memory <= use_.budget) return;
  std::string cause = "jobs grew more than was foreseen; give --job-memory";
  if (forecast_.largest_job() > use_.budget) cause = "one job alone needs more";
  if (use_.most_jobs == 1 && most_seen_ > 1)
    cause = "jobs ran without tokens; look for a -j in the build, or a ninja before 1.13";
  record.resources->notes.push_back(
      fmt::format("the budget of {} was overrun: {}", format_size(use_.budget), cause));
}

}  // namespace tidemark
