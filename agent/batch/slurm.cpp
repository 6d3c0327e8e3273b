// Reads a Slurm pool with sinfo and squeue.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <unordered_set>

#include "base/text.h"
#include "batch/query.h"
#include "config/text/lines.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

template <std::size_t Fields>
using SlurmRow = std::array<std::string_view, Fields>;

// The last field keeps any further separators.
template <std::size_t Fields>
std::optional<SlurmRow<Fields>> cut_row(std::string_view text, char separator) {
  SlurmRow<Fields> row;
  for (std::size_t i = 0; i + 1 < Fields; ++i) {
    const auto end = text.find(separator);
    if (end == std::string_view::npos) return std::nullopt;
    row[i] = text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  row.back() = text;
  return row;
}

// A row that `take` does not understand is an error, since skipping it would falsify a total.
template <std::size_t Fields, typename Take>
Status for_each_row(std::istream& output, const Take& take) {
  std::vector<char> buffer(1 << 20);  // A job's reason may list thousands of nodes.
  while (output.getline(buffer.data(), std::ssize(buffer))) {
    const std::string_view line = trim(buffer.data());
    if (line.empty() || line.starts_with("CLUSTER: ")) continue;
    if (const auto row = cut_row<Fields>(line, '|'); !row || !take(*row))
      return fail("a line that cannot be read: {}", printable(line, 120));
  }
  if (!output.eof()) return fail("a line that is too long");
  return {};
}

bool add_node(std::string_view state, std::string_view cpus, SlotTally& nodes) {
  const auto counts = cut_row<4>(cpus, '/').value_or(SlurmRow<4>());
  const auto allocated = to_number<std::uint32_t>(counts.front());
  const auto total = to_number<std::uint32_t>(counts.back());
  state = take_until(state, "*~#!%$@^-+");
  if (!allocated || !total || *allocated > *total || state.empty()) return false;
  ++entry_for(nodes.by_state, state);
  if (state == "allocated" || state == "mixed") ++nodes.claimed;
  if (state == "idle") ++nodes.unclaimed;
  nodes.cores += *total;
  nodes.claimed_cores += *allocated;
  return true;
}

// Matches reasons such as JobHeldUser, JobHoldMaxRequeue and "launch failed requeued held".
bool is_hold(std::string_view reason) {
  return reason.starts_with("JobHeld") || reason.starts_with("JobHold") ||
         reason.find(" held") != std::string_view::npos ||
         reason.find("_held") != std::string_view::npos;
}

JobTally tally_of_job(std::string_view state, std::string_view reason, Count nodes,
                      std::optional<Moment> submitted) {
  constexpr std::array kRunning{"RUNNING",  "COMPLETING", "CONFIGURING",
                                "RESIZING", "SIGNALING",  "STAGE_OUT"};
  const bool pending = state == "PENDING" || state == "REQUEUED" || state == "REQUEUE_FED";
  if ((pending && is_hold(reason)) || state.ends_with("_HOLD") || state == "SPECIAL_EXIT")
    return {.held = 1, .pending_nodes = nodes, .oldest_pending = submitted};
  if (pending)
    return {
        .idle = 1, .pending_nodes = nodes, .oldest_idle = submitted, .oldest_pending = submitted};
  if (std::ranges::find(kRunning, state) == kRunning.end()) return {};
  return {.running = 1, .running_nodes = nodes};
}

Result<SlotTally> query_nodes(const std::string& scope, Seconds timeout) {
  return query_for({"sinfo", scope, "-h", "-N", "-o", "%N|%T|%C|%n|%P"}, timeout,
                   parse_slurm_nodes);
}

std::future<Result<QueueTally>> query_jobs(std::vector<std::string> filters, Seconds timeout) {
  filters.insert(filters.begin(), {"squeue", "-a", "-h", "-r", "-o", "%i|%T|%C|%D|%a|%V|%r"});
  return std::async(std::launch::async, query_for<QueueTally>, filters, timeout, parse_slurm_jobs);
}

SampledJobs sampled_jobs(const Result<JobTally>& jobs) {
  if (!jobs) return {jobs.error().message};
  return {{}, jobs->running, jobs->running_nodes, jobs->idle + jobs->held, jobs->pending_nodes};
}

// Slurm keeps accounts in lower case, however they are typed.
JobTally of_account(const QueueTally& queue, std::string_view account) {
  JobTally sum;
  for (const auto& [name, jobs] : queue)
    if (equal_ignoring_case(name, account)) sum.add(jobs);
  return sum;
}

Result<SlotTally> query_partition(const std::string& name, Seconds timeout) {
  SlotTally nodes = TRY(query_nodes("--partition=" + name, timeout));
  if (nodes.total() == 0) return fail("sinfo knows no nodes of the partition {}", name);
  return nodes;
}

}  // namespace

Result<SlotTally> parse_slurm_nodes(std::istream& output) {
  SlotTally nodes;
  std::unordered_set<std::string> seen;
  TRY(for_each_row<5>(output, [&](const SlurmRow<5>& row) {
    const auto& [name, state, cpus, host, partition] = row;
    if (!seen.emplace(name).second) return true;
    nodes.add_machine(domain_of(host).empty() ? name : host);
    return add_node(state, cpus, nodes);
  }));
  return nodes;
}

Result<QueueTally> parse_slurm_jobs(std::istream& output) {
  QueueTally queue;
  TRY(for_each_row<7>(output, [&](const SlurmRow<7>& row) {
    const auto& [id, state, cpus, nodes, account, submitted, reason] = row;
    const auto node_count = to_number<std::uint32_t>(nodes);
    if (!node_count) return false;
    const auto since = to_number<std::uint32_t>(submitted);
    entry_for(queue, account.empty() || account == "(null)" ? "(none)" : account)
        .add(tally_of_job(state, reason, *node_count,
                          since ? std::optional(from_unix_time(*since)) : std::nullopt));
    return true;
  }));
  return queue;
}

PoolReading read_slurm(Seconds timeout) {
  auto jobs = query_jobs({}, timeout);
  const auto nodes = query_nodes("-a", timeout);
  const auto queue = jobs.get();
  return pool_reading("slurm", nodes, queue, wall_clock());
}

PoolSample sample_slurm(const SlurmJobPlace& job, Seconds timeout) {
  auto all_jobs = query_jobs({}, timeout);
  auto users_jobs = job.account.empty() ? query_jobs({"-u", std::to_string(getuid())}, timeout)
                                        : decltype(all_jobs)();
  const auto nodes = query_partition(job.partition, timeout);
  const auto machine = all_jobs.get();
  const auto ours =
      job.account.empty()
          ? users_jobs.get().map(sum_of)
          : machine.map([&](const auto& all) { return of_account(all, job.account); });
  const Moment time = wall_clock();
  return {.schema = PoolSample::kSchema,
          .sampled_at = time,
          .node = unless_empty(job.node),
          .job = unless_empty(job.job),
          .machine = sampled_jobs(machine.map(sum_of)),
          .account = SampledAccount{sampled_jobs(ours), unless_empty(job.account),
                                    seconds_since(ours.value_or(JobTally()).oldest_pending, time)},
          .partition = nodes ? SampledPartition{{}, job.partition, slot_counts(*nodes)}
                             : SampledPartition{nodes.error().message, job.partition}};
}

}  // namespace tidemark
