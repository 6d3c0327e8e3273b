#pragma once

#include "batch/fleet/fleet_store.h"
#include "config/fleet_section.h"

namespace tidemark {

// Which pool each queue draws on, by the queue's name.
using Attributions = std::map<std::string, Attribution>;

// The newest of all that is known of pools, queues and nodes: the one read model of the API, the
// tables and the metrics.
class Board {
 public:
  void configure(const Config& config);
  void take(const std::string& key, const ReportParts& parts) { reports_[key].update(parts); }
  void forget(const std::string& key) { reports_.erase(key); }
  void take(QueueSurvey queues) { queues_ = std::move(queues); }
  // Finds the pool of each queue that has workers or is listed; until then the views keep their old
  // queues. A pool that was found from the workers' domains holds for six hours.
  void attribute(Moment now);

  [[nodiscard]] const FleetConfig& settings() const { return *settings_; }
  [[nodiscard]] const Attributions& attributions() const { return attributions_; }

  [[nodiscard]] std::vector<BatchPool> pools(Moment now) const;
  [[nodiscard]] std::vector<Queue> queues(Moment now) const;
  [[nodiscard]] std::vector<FleetNode> nodes(std::string_view except, Moment now) const;
  [[nodiscard]] std::vector<HostReportView> reports(Moment now) const;

  [[nodiscard]] Result<BatchPool> pool(const std::string& name, Moment now) const;
  [[nodiscard]] Result<Queue> queue(const std::string& name, Moment now) const;
  [[nodiscard]] QueueWorkers workers(const std::string& queue, Moment now) const;
  [[nodiscard]] HostReportView report(const std::string& key, Moment now) const;

 private:
  [[nodiscard]] const ReportParts& parts_of(const std::string& key) const;
  template <typename Part>
  [[nodiscard]] std::set<std::string> keys_with(Part ReportParts::* part) const;
  [[nodiscard]] std::set<std::string> pool_names() const;
  [[nodiscard]] std::vector<std::string> queues_of(const std::string& pool) const;
  [[nodiscard]] BatchPool describe_pool(const std::string& name, Moment now) const;
  [[nodiscard]] BatchPool describe_read_pool(const std::string& name, Moment now) const;
  [[nodiscard]] BatchPool describe_sampled_pool(const std::string& name, Moment now) const;
  [[nodiscard]] Freshness freshness_of_sources(const QueueFacts& queue, Moment now) const;

  std::shared_ptr<const FleetConfig> settings_ = std::make_shared<FleetConfig>();
  std::set<std::string> reporter_keys_;
  PartsByKey reports_;
  QueueSurvey queues_;
  Attributions attributions_;
};

// The freshness of what this daemon sees for itself.
inline Freshness first_hand(std::string message) {
  return {AgeState::fresh, Seconds::zero(), std::move(message)};
}

}  // namespace tidemark
