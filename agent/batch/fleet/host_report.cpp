#include "batch/fleet/host_report.h"

#include <algorithm>

#include "base/text.h"
#include "config/text/words.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostListedQueues = 500;
constexpr Seconds kMostClockSkew = std::chrono::minutes(15);
constexpr Seconds kLongestInterval = std::chrono::days(366);

struct PostedJobs {
  std::vector<BatchJob> workers;
};
JSON_FIELDS(PostedJobs, workers)

Result<PoolQueues> read_queues(const JsonDocument& record, const std::string& key,
                               bool has_reading) {
  PoolQueues listed = TRY(record.as<PoolQueues>());
  if (listed.queues->size() > kMostListedQueues)
    return fail("queues must be a list of up to {} names", kMostListedQueues);
  if (std::ranges::any_of(*listed.queues,
                          [](const Word& name) { return name.empty() || name == kLocalQueue; }))
    return fail("queues may have no name that is empty or 'local'");
  if (listed.pool.empty() || has_reading) listed.pool = key;
  return listed;
}

// A time in the future is mostly one in the wrong zone, and would falsify the waits.
Status check_posted(const BatchJob& job, Moment now) {
  if (job.queue == kLocalQueue) return fail("the queue 'local' is this daemon's");
  const Moment latest = std::max(
      {job.submitted_at, job.started_at.value_or(Moment()), job.finished_at.value_or(Moment())});
  if (latest > now + kMostClockSkew)
    return fail("{} is in the future; check the clock and the time zone", iso_8601(latest));
  return {};
}

Result<std::vector<BatchJob>> read_posted_jobs(const JsonDocument& record, Moment now) {
  std::vector<BatchJob> jobs = TRY(record.as<PostedJobs>()).workers;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    TRY(within(fmt::format("workers[{}]", i), check_posted(jobs[i], now)));
    complete_sample(jobs[i], now);
  }
  return jobs;
}

}  // namespace

void ReportParts::update(const ReportParts& newer) {
  const auto take = [&](auto... part) {
    ((this->*part = newer.*part ? newer.*part : this->*part), ...);
  };
  take(&ReportParts::report, &ReportParts::workers, &ReportParts::reading, &ReportParts::domains,
       &ReportParts::queues, &ReportParts::node);
}

// Each part is read by itself, since a field means something only when its part is present.
Result<HostReport> HostReport::from(std::string key, RawJson record, Moment now) {
  if (!check_job_name(key))
    return fail("'{}' is not a key; use letters, digits, '_', '-' and '.'", printable(key, 40));
  const JsonDocument posted = TRY(JsonDocument::parse(record.text));
  const JsonReader root = posted.root();
  const auto has = [&](const char* name) {
    return root.member(name) && !root.member(name)->is_null();
  };
  const Receipt receipt{now, std::optional<Seconds>(
                                 std::optional<double>(TRY(posted.as<ReportInterval>()).interval))};
  if (receipt.interval == Seconds::zero() || receipt.interval > kLongestInterval)
    return fail("interval must be over 0, and at most a year");

  HostReport report{std::move(key), now, std::move(record), {.report = {{receipt}}}};
  ReportParts& parts = report.parts;
  if (has("reading")) {
    DatedReading dated = TRY(posted.as<DatedReading>());
    // A reporter's fast clock must not keep its reading fresh.
    dated.collected_at = std::min(dated.collected_at.value_or(now), now);
    if (const auto& domains = dated.reading.machine_domains; domains && !domains->empty())
      parts.domains = {receipt, *domains};
    parts.reading = {receipt, std::move(dated)};
  }
  if (has("queues")) parts.queues = {receipt, TRY(read_queues(posted, report.key, has("reading")))};
  if (has("workers")) {
    report.jobs = TRY(read_posted_jobs(posted, now));
    parts.workers = {receipt};
  }
  // A `node` that is not an object is some other reporter's word for its host.
  if (has("node") && root.member("node")->is_object())
    parts.node = {receipt, TRY(posted.as<NodeStatus>())};
  return report;
}

void complete_sample(BatchJob& job, Moment now) {
  auto& sample = job.pool_sample;
  if (!sample) return;
  sample->sampled_at = std::min(sample->sampled_at, now);
  if (sample->node.value_or(Word()).empty()) sample->node = job.node;
  if (sample->job.value_or(Word()).empty()) sample->job = job.id;
}

std::pair<std::optional<Figure>, std::optional<std::string>> fullness_of(
    const PoolReading& reading) {
  if (reading.partitionable == true && reading.claimed_core_fraction)
    return {reading.claimed_core_fraction, "cores"};
  if (!reading.claimed_fraction) return {};
  return {reading.claimed_fraction, reading.unit == "nodes" ? "nodes" : "slots"};
}

}  // namespace tidemark
