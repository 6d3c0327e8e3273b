#include "config/fleet_section.h"

#include <algorithm>
#include <array>

#include "config/sections.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

Result<std::string> read_report_key(const YamlNode& node) {
  std::string key = TRY(read_line(node));
  if (!check_job_name(key))
    return node.error("'{}' is not a name; use letters, digits, '_', '-' and '.'", key);
  return key;
}

Result<PoolSource> read_pool_source(const YamlNode& node) {
  constexpr std::array kNames{"slurm", "condor", "sample", "report"};
  const std::string text = TRY(read_line(node));
  for (std::size_t i = 0; i < kNames.size(); ++i)
    if (equal_ignoring_case(text, kNames[i])) return static_cast<PoolSource>(i);
  return node.error("'{}' is not one of slurm, condor, sample and report", text);
}

Status read_targets(const YamlNode& node, std::vector<ReportTarget>& targets,
                    const Sources& sources) {
  for (const YamlNode& item : items(&node)) {
    ReportTarget& target = targets.emplace_back();
    TRY(read_fields(item, {{"url", target.url, read_line},
                           {"token", target.token, read_secret, sources},
                           {"caFile", target.ca_file, read_path},
                           {"allowHttp", target.allow_http, read_bool}}));
    if (target.url.empty() || target.token.empty())
      return item.error("is incomplete; give both url and token");
    TRY(item.locate(target.check()));
    if (!target.ca_file.empty()) TRY(item.locate(sources.check_path(target.ca_file)));
    if (std::ranges::count(targets, target.url, &ReportTarget::url) > 1)
      return item.error("{} is listed twice; keep one", target.url);
  }
  return {};
}

Status check_batch_pool(const YamlNode& node, const BatchPoolConfig& pool) {
  if (pool.name.empty() || node.find("source") == nullptr)
    return node.error("a pool is incomplete; give both name and source");
  if (!pool.collector.empty() && pool.source != PoolSource::condor)
    return node.error("{} has a collector; that needs 'source: condor'", pool.name);
  if (pool.source == PoolSource::sample && pool.queues.empty() && pool.queue_prefix.empty())
    return node.error("{} would get no samples; give queuePrefix or queues", pool.name);
  for (const char* key : {"interval", "timeout", "environment", "reportTo"})
    if (const YamlNode* given = node.find(key); given != nullptr && !pool.is_asked())
      return given->error("is for a pool whose source is slurm or condor");
  return {};
}

Status read_observability(const YamlNode& node, ObservabilityConfig& settings,
                          const Sources& sources) {
  if (node.is(YamlNode::Kind::scalar))
    return node.error("expected where to report, as in 'peers: [{{url: URL, token: TOKEN}}]'");
  return read_fields(node, {{"name", settings.name, read_report_key},
                            {"interval", settings.interval, duration_from(1)},
                            {"peers", settings.peers, read_targets, sources},
                            {"expect", settings.expected, list_of(read_report_key)}});
}

}  // namespace

Status read_batch_pools(const YamlNode& node, FleetConfig& fleet, const Sources& sources) {
  for (const YamlNode& item : items(&node)) {
    BatchPoolConfig& pool = fleet.pools.emplace_back();
    TRY(read_fields(item, {{"name", pool.name, read_report_key},
                           {"source", pool.source, read_pool_source},
                           {"queues", pool.queues, list_of(read_line)},
                           {"queuePrefix", pool.queue_prefix, read_line},
                           {"collector", pool.collector, read_line},
                           {"interval", pool.interval, duration_from(1)},
                           {"timeout", pool.timeout, duration_from(0.1)},
                           {"environment", pool.environment, read_environment},
                           {"reportTo", pool.report_to, read_targets, sources}}));
    TRY(check_batch_pool(item, pool));
    if (std::ranges::count(fleet.pools, pool.name, &BatchPoolConfig::name) > 1)
      return item.error("there are two pools named '{}'; rename one", pool.name);
  }
  return {};
}

Status read_cluster(const YamlNode& node, FleetConfig& fleet, const Sources& sources) {
  return read_fields(node, {{"observability", fleet.observability, read_observability, sources}});
}

}  // namespace tidemark
