// The keys `batchPools` and `cluster`.
#pragma once

#include "config/sources.h"
#include "config/text/report_target.h"
#include "config/yaml/yaml.h"

namespace tidemark {

enum class PoolSource : std::uint8_t { slurm, condor, sample, report };

struct BatchPoolConfig {
  std::string name;
  PoolSource source = PoolSource::report;
  std::vector<std::string> queues;
  std::string queue_prefix;

  // The rest applies only to a pool that this daemon asks: see is_asked().
  std::string collector;  // Empty to use the host's HTCondor configuration.
  Seconds interval{300};
  Seconds timeout{60};
  Environment environment;
  std::vector<ReportTarget> report_to;

  [[nodiscard]] bool is_asked() const {
    return source == PoolSource::slurm || source == PoolSource::condor;
  }
};

struct ObservabilityConfig {
  std::string name;  // Empty for the host's.
  Seconds interval{15};
  std::vector<ReportTarget> peers;
  std::vector<std::string> expected;
};

struct FleetConfig {
  std::vector<BatchPoolConfig> pools;
  ObservabilityConfig observability;
};

Status read_batch_pools(const YamlNode& node, FleetConfig& fleet, const Sources& sources);
Status read_cluster(const YamlNode& node, FleetConfig& fleet, const Sources& sources);

}  // namespace tidemark
