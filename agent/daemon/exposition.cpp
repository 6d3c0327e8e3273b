#include "daemon/exposition.h"

#include <prometheus/text_serializer.h>

#include <utility>

namespace tidemark {

void Exposition::family(const char* name, MetricType type, const char* help) {
  families_.push_back({.name = std::string("tidemark_") + name, .help = help, .type = type});
}

void Exposition::add(double value, Labels labels) {
  families_.back().metric.push_back(
      {.label = std::move(labels), .counter = {value}, .gauge = {value}});
}

void Exposition::single(const char* name, MetricType type, const char* help, double value) {
  family(name, type, help);
  add(value);
}

std::string Exposition::finish() {
  std::erase_if(families_, [](const auto& family) { return family.metric.empty(); });
  return prometheus::TextSerializer().Serialize(families_);
}

}  // namespace tidemark
