#pragma once

#include <prometheus/metric_family.h>

#include <future>
#include <string>
#include <vector>

namespace tidemark {

using prometheus::ClientMetric;
using prometheus::MetricType;

// Metrics in Prometheus's text format, a family at a time. One with no samples is left out.
class Exposition {
 public:
  using Labels = std::vector<ClientMetric::Label>;

  // The name gets our prefix.
  void family(const char* name, MetricType type, const char* help);
  ClientMetric& add(double value, Labels labels = {});
  void single(const char* name, MetricType type, const char* help, double value);

  std::string finish();

 private:
  void flush();

  std::vector<prometheus::MetricFamily> family_;
  std::vector<std::future<std::string>> parts_;
};

}  // namespace tidemark
