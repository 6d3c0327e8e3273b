#pragma once

#include <memory>
#include <set>

#include "batch/fleet/attribution.h"

namespace tidemark {

// The newest of all that is known of pools, queues and nodes, and the one read model of the API,
// the tables and the metrics. docs/batch-pools.md has its JSON. Times are Unix time.
class Board {
 public:
  void configure(const Config& config);
  void take(const std::string& key, const ReportParts& parts);
  void forget(const std::string& key) { reports_.erase(key); }
  void take(QueueSurvey queues) { queues_ = std::move(queues); }
  // Until this is called, the views keep the queues and the attributions that they had.
  void attribute(double now);

  [[nodiscard]] const FleetConfig& settings() const { return *settings_; }
  [[nodiscard]] const Attributions& attributions() const { return attributions_; }

  // Lists.
  [[nodiscard]] Json pools(double now) const;
  [[nodiscard]] Json queues(double now) const;
  [[nodiscard]] Json nodes(std::string_view except, double now) const;
  [[nodiscard]] Json reports(double now) const;

  // Null if there is none of that name.
  [[nodiscard]] Json pool(const std::string& name, double now) const;
  [[nodiscard]] Json queue(const std::string& name, double now) const;

  [[nodiscard]] Json workers(const std::string& queue, double now) const;
  [[nodiscard]] Json report(const std::string& key, double now) const;

 private:
  [[nodiscard]] const ReportPart* part(const std::string& key, const char* name) const;
  [[nodiscard]] std::set<std::string> keys_with(const char* part_name) const;
  [[nodiscard]] std::set<std::string> pool_names() const;
  [[nodiscard]] std::vector<std::string> queues_of(const std::string& pool) const;
  [[nodiscard]] Json describe_pool(const std::string& name, double now) const;
  [[nodiscard]] Json describe_read_pool(const std::string& name, double now) const;
  [[nodiscard]] Json describe_sampled_pool(const std::string& name, double now) const;
  [[nodiscard]] Json describe_queue(const std::string& name, Json pool, double now) const;
  [[nodiscard]] Json freshness_of_sources(const QueueFacts& queue, double now) const;

  std::shared_ptr<const FleetConfig> settings_ = std::make_shared<FleetConfig>();
  std::set<std::string> reporter_keys_;
  PartsByKey reports_;
  QueueSurvey queues_;
  Attributions attributions_;
};

}  // namespace tidemark
