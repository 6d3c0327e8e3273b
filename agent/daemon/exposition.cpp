#include "daemon/exposition.h"

#include <fmt/core.h>
#include <prometheus/text_serializer.h>

#include <limits>

namespace tidemark {

void Exposition::serialise_family() {
  if (!open_.front().metric.empty()) prometheus::TextSerializer().Serialize(text_, open_);
  open_.front().metric.clear();
}

void Exposition::family(std::string_view name, MetricType type, const char* help) {
  serialise_family();
  prometheus::MetricFamily& family = open_.front();
  family.name = fmt::format("tidemark_{}", name);
  family.help = help;
  family.type = type;
}

void Exposition::add(double value, Labels labels) {
  open_.front().metric.push_back(
      {.label = std::move(labels), .counter = {value}, .gauge = {value}});
}

void Exposition::add_histogram(std::span<const double> bounds, std::span<const Count> counts,
                               double sum, Labels labels) {
  prometheus::ClientMetric::Histogram histogram{.sample_sum = sum};
  for (std::size_t i = 0; i < counts.size(); ++i) {
    histogram.sample_count += counts[i];
    histogram.bucket.push_back(
        {histogram.sample_count,
         i < bounds.size() ? bounds[i] : std::numeric_limits<double>::infinity()});
  }
  open_.front().metric.push_back({.label = std::move(labels), .histogram = std::move(histogram)});
}

void Exposition::single(std::string_view name, MetricType type, const char* help, double value) {
  family(name, type, help);
  add(value);
}

std::string Exposition::finish() {
  serialise_family();
  return std::move(text_).str();
}

}  // namespace tidemark
