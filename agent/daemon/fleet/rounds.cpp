#include "daemon/fleet/rounds.h"

#include <algorithm>

#include "base/log.h"
#include "batch/tally.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

constexpr Seconds kPostTimeout{10};

Json record_or_failure(const BatchPoolConfig& pool, const Result<Json>& outcome) {
  if (outcome && json_field(*outcome, "record").is_object()) return outcome->at("record");
  const auto failure = tl::unexpected(outcome ? Error{"there is no record"} : outcome.error());
  return {{"pool", pool.name},
          {"collected_at", iso_8601(std::chrono::system_clock::now())},
          {"reading", reading_json(pool.source == PoolSource::slurm ? "slurm" : "condor", failure,
                                   failure, 0)}};
}

}  // namespace

void Rounds::restart(const FleetConfig& settings) {
  timers_.clear();
  delivered_.clear();
  for (const BatchPoolConfig& pool : settings.pools)
    if (pool.is_asked()) repeat(pool.name, {}, pool.interval, [this, pool] { read(pool); });
  if (const ObservabilityConfig& fleet = settings.observability; !fleet.peers.empty())
    repeat("", {}, fleet.interval, [this, fleet] { report_node(fleet); });
}

void Rounds::repeat(const std::string& name, Seconds delay, Seconds interval,
                    EventLoop::Callback round) {
  timers_[name] = loop_.after(delay, [this, name, interval, work = std::move(round)] {
    work();
    repeat(name, interval, interval, work);
  });
}

void Rounds::read(const BatchPoolConfig& pool) {
  if (!being_read_.insert(pool.name).second) return;
  errands_.send(
      {{"key", pool.name},
       {"slurm", pool.source == PoolSource::slurm},
       {"collector", pool.collector},
       {"timeout", pool.timeout.count()}},
      pool.environment.variables(), [this, pool](const Result<Json>& outcome) {
        being_read_.erase(pool.name);
        Json record = record_or_failure(pool, outcome);
        record["interval"] = pool.interval.count();
        record["queues"] = pool.queues;
        post(pool.name, record, pool.report_to);
        record.erase("queues");  // Here the configuration says so, for as long as it does.
        keep_(pool.name, record);
      });
}

void Rounds::report_node(const ObservabilityConfig& settings) {
  node_.describe([this, settings](Json record) {
    record["collected_at"] = iso_8601(std::chrono::system_clock::now());
    record["interval"] = settings.interval.count();
    post(node_.name(settings), record, settings.peers);
  });
}

void Rounds::post(const std::string& key, const Json& record,
                  const std::vector<ReportTarget>& targets) {
  for (const ReportTarget& target : targets) {
    const Route route(key, target.url);
    if (!being_posted_.insert(route).second) continue;
    errands_.send({{"key", key},
                   {"url", target.url},
                   {"token", target.token},
                   {"ca_file", target.ca_file},
                   {"timeout", kPostTimeout.count()},
                   {"record", record}},
                  {},
                  [this, route](const Result<Json>& outcome) { note_delivery(route, outcome); });
  }
}

// Only a change is logged.
void Rounds::note_delivery(const Route& route, const Result<Json>& outcome) {
  being_posted_.erase(route);
  bool& delivered = delivered_.try_emplace(route, true).first->second;
  if (std::exchange(delivered, outcome.has_value()) == outcome.has_value()) return;
  if (outcome)
    log_info(fmt::format("reports of {} reach {} again", route.first, route.second));
  else
    log_error(fmt::format("cannot report {} to {}: {}", route.first, route.second,
                          outcome.error().message));
}

}  // namespace tidemark
