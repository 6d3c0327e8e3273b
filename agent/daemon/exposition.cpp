#include "daemon/exposition.h"

#include <prometheus/text_serializer.h>

#include <utility>

namespace tidemark {

void Exposition::family(const char* name, MetricType type, const char* help) {
  flush();
  family_ = {{.name = std::string("tidemark_") + name, .help = help, .type = type}};
}

ClientMetric& Exposition::add(double value, Labels labels) {
  return family_[0].metric.emplace_back(
      ClientMetric{.label = std::move(labels), .counter = {value}, .gauge = {value}});
}

void Exposition::single(const char* name, MetricType type, const char* help, double value) {
  family(name, type, help);
  add(value);
}

std::string Exposition::finish() {
  flush();
  std::string text;
  for (auto& part : parts_) text += part.get();
  return text;
}

// Writing a large family takes longer than building it, so that is done on other threads.
void Exposition::flush() {
  constexpr std::size_t kLarge = 1000;
  if (family_.empty() || family_[0].metric.empty()) return;
  const auto policy = family_[0].metric.size() > kLarge ? std::launch::async | std::launch::deferred
                                                        : std::launch::deferred;
  parts_.push_back(std::async(policy, [family = std::move(family_)]() mutable {
    return prometheus::TextSerializer().Serialize(std::exchange(family, {}));
  }));
}

}  // namespace tidemark
