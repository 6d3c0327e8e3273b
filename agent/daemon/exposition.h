#pragma once

#include <prometheus/metric_family.h>

#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "tidemark/types.h"

namespace tidemark {

using prometheus::MetricType;

// Metrics in Prometheus's text format, which prometheus-cpp writes. Each family is serialised as
// soon as the next begins, since a sample takes many times the memory of its line. A family with no
// samples is left out.
class Exposition {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  // Begins a family, whose name gets the prefix "tidemark_".
  void family(std::string_view name, MetricType type, const char* help);
  void add(double value, Labels labels = {});
  // `counts` has an entry for each bound, and a last one for the values above them all.
  void add_histogram(std::span<const double> bounds, std::span<const Count> counts, double sum,
                     Labels labels);
  void single(std::string_view name, MetricType type, const char* help, double value);

  std::string finish();

 private:
  void serialise_family();

  std::vector<prometheus::MetricFamily> open_{1};
  std::ostringstream text_;
};

}  // namespace tidemark
