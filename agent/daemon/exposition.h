#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <vector>

namespace tidemark {

using prometheus::MetricType;

// Metrics in Prometheus's text format, a family at a time. One with no samples is left out.
class Exposition {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  // The name gets our prefix.
  void family(const char* name, MetricType type, const char* help);
  void add(double value, Labels labels = {});
  void single(const char* name, MetricType type, const char* help, double value);

  std::string finish();

 private:
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace tidemark
