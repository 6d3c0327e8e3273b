#include "exec/jobserver/jobserver.h"

#include <algorithm>
#include <csignal>
#include <ctime>

#include "base/text.h"
#include "base/units.h"
#include "exec/jobserver/build_jobs.h"
#include "exec/jobserver/make_flags.h"
#include "measure/proc/node_counters.h"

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
      .budget_bytes = std::min(options.budget.value_or(with_room_to_spare(free)),
                               with_room_to_spare(options.allowance))};
}

}  // namespace

Result<std::unique_ptr<Jobserver>> Jobserver::open(const JobserverOptions& options, Tree& tree,
                                                   const std::optional<User>& user) {
  if (const auto obstacle = Procfs().obstacle()) return fail("{}", *obstacle);
  const JobserverUse terms = TRY(terms_for(options));
  TokenPipes tokens = TRY(TokenPipes::open(user));
  const JobserverAddress address{tokens.clients_reader(), tokens.clients_writer(), tokens.fifo(),
                                 options.make_knows_fifo};
  setenv("MAKEFLAGS", make_flags(environment("MAKEFLAGS"), terms.slots, address).c_str(), 1);
  setenv("CARGO_MAKEFLAGS", cargo_make_flags(address).c_str(), 1);
  return std::unique_ptr<Jobserver>(new Jobserver(terms, options, tree, std::move(tokens)));
}

// Ninja looks for tokens as it starts, and then only when a job ends.
Jobserver::Jobserver(JobserverUse use, const JobserverOptions& options, Tree& tree,
                     TokenPipes tokens)
    : use_(use),
      tree_(tree),
      tokens_(std::move(tokens)),
      forecast_(use.budget_bytes, options.job_memory),
      root_is_ninja_(options.command_is_ninja),
      make_knows_fifo_(options.make_knows_fifo) {
  forecast_.observe(now(), {}, 1);
  offer({}, 0);
}

void Jobserver::offer(TokenCount tokens, Bytes memory) {
  const std::size_t free_slots = use_.slots - std::min(use_.slots, tokens.taken + 1);
  const std::size_t room = paused_.empty() ? forecast_.room_for_jobs(memory) : 0;
  tokens_.offer(tokens, std::min(free_slots, room));
  holding_back_ = (room == 0 && free_slots > 0) || !paused_.empty();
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
  if (tokens_.collect() || now() >= next_look_) return look();
  if (now() < next_glance_) return;
  // A look at a large tree is dear, and so rare. Its total is cheap, and tells when one is urgent.
  next_glance_ = now() + kSoonestLook;
  if (tree_.memory_now() > memory_at_look_ + use_.budget_bytes / 32) look();
}

// Cargo keeps a token for as long as it has work, and a client of the FIFO takes its own back at
// once.
bool Jobserver::reuses_tokens(const BuildTool& tool) const {
  if (tool.name == "ninja") return tool.pid != root_;
  return tool.name == "cargo" || make_knows_fifo_;
}

void Jobserver::check_descriptors(const BuildSample& build) {
  for (const BuildTool& tool : build.tools)
    if (cut_off_.empty() && !build.jobs.empty() && tool.name != "ninja" &&
        tokens_.lacks_descriptors(tool.pid))
      cut_off_ = tool.name;
}

void Jobserver::look() {
  const Instant began = now();
  const std::clock_t cpu_before = std::clock();
  if (holding_back_) use_.withheld_seconds += began - last_look_;
  const BuildSample build =
      sample_build(Procfs(), root_, std::bind_front(&Jobserver::reuses_tokens, this));
  const std::vector<JobSample>& jobs = build.jobs;
  const Bytes memory = tree_.memory_now();
  // Counted last, since a token that was taken meanwhile is a job that was not seen.
  const TokenCount tokens = tokens_.count();
  forecast_.observe(began, jobs, tokens.taken + 1);
  paused_.pause_only(forecast_.choose_jobs_to_pause(memory));
  offer(tokens, memory);
  check_descriptors(build);

  use_.most_jobs = std::max(use_.most_jobs, tokens.taken + 1);
  most_seen_ = std::max(most_seen_, jobs.size());
  last_look_ = began;
  memory_at_look_ = memory;
  const bool may_pause = jobs.size() > 1 && std::ranges::any_of(jobs, &JobSample::may_be_paused);
  next_glance_ = may_pause ? now() + kSoonestLook : Instant::max();
  const Seconds cost(static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC);
  next_look_ = now() + std::clamp(cost / kMostTimeLooking, kSoonestLook, kLatestLook);
}

void Jobserver::end(RunRecord& record) const {
  record.jobserver = use_;
  if (forecast_.largest_job() > 0) record.jobserver->largest_job_bytes = forecast_.largest_job();
  if (!record.resources) return;
  if (!cut_off_.empty())
    record.resources->notes.push_back(fmt::format(
        "a {} got no tokens, and {}: what started it closed the jobserver's descriptors; use make "
        "4.4, close_fds=False in Python, or a + before the recipe",
        cut_off_, cut_off_ == "cargo" ? "chose its own number of jobs" : "ran one job at a time"));
  if (record.resources->max_memory_bytes <= use_.budget_bytes) return;
  std::string cause = "jobs grew more than was foreseen; give --job-memory";
  if (forecast_.largest_job() > use_.budget_bytes) cause = "one job alone needs more";
  if (use_.most_jobs == 1 && most_seen_ > 1)
    cause = "jobs ran without tokens; look for a -j in the build, or a ninja before 1.13";
  record.resources->notes.push_back(
      fmt::format("the budget of {} was overrun: {}", format_size(use_.budget_bytes), cause));
}

}  // namespace tidemark
