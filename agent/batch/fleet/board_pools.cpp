// The board's views of pools.
#include <algorithm>

#include "batch/fleet/board.h"
#include "batch/fleet/freshness.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

constexpr double kSampleFreshness = kHourSeconds;

// A stale pool stays stale, whatever its last query said.
void mention_failures(Json& age, const Json& reading) {
  const auto mention = [&](const char* what, const Json& error) {
    if (error.is_null()) return;
    age["message"] =
        fmt::format("{} {}: {}", age["message"].get<std::string>(), what, error.get<std::string>());
  };
  const Json& error = json_field(reading, "error");
  mention("The query failed", error);
  if (error.is_null()) mention("Its queue is unknown", json_field(reading, "queue", "error"));
  if (!error.is_null() && age["state"] == "fresh") age["state"] = "error";
}

Json pool_view(Json age, const Json& collected_at, const Json& reading, const Json& sample) {
  mention_failures(age, reading);
  const auto [fullness, unit] = fullness_of(reading);
  age.update({{"collected_at", collected_at},
              {"fullness", fullness},
              {"fullness_of", unit},
              {"idle_ahead", json_field(reading, "queue", "idle")},
              {"reading", reading},
              {"sample", sample}});
  return age;
}

}  // namespace

std::set<std::string> Board::pool_names() const {
  std::set<std::string> names = keys_with("reading");
  for (const BatchPoolConfig& declared : settings_->pools) names.insert(declared.name);
  for (const auto& [name, attribution] : attributions_)
    if (!attribution.pool.empty()) names.insert(attribution.pool);
  return names;
}

std::vector<std::string> Board::queues_of(const std::string& pool) const {
  std::vector<std::string> names;
  for (const auto& [name, attribution] : attributions_)
    if (attribution.pool == pool) names.push_back(name);
  return names;
}

Json Board::describe_read_pool(const std::string& name, double now) const {
  const ReportPart* last = part(name, "reading");
  if (last == nullptr) return pool_view(absence("no reading of this pool has arrived"), {}, {}, {});
  const double collected_at = last->body["collected_at"];
  const Json& reading = last->body["reading"];
  return pool_view(
      freshness(reading.contains("error") ? "asked" : "read", collected_at, life_of(*last), now),
      iso_time(collected_at), reading, {});
}

Json Board::describe_sampled_pool(const std::string& name, double now) const {
  const QueueFacts* newest = nullptr;
  for (const std::string& member : queues_of(name))
    if (const auto found = queues_.find(member);
        found != queues_.end() &&
        found->second.sampled_at > (newest != nullptr ? newest->sampled_at : now - kSampleLife))
      newest = &found->second;
  if (newest == nullptr)
    return pool_view(absence("no job of this pool's queues has carried a sample in three days"), {},
                     {}, {});
  const Json& sample = newest->sample;
  const std::string node = sample["node"];
  const std::string done = fmt::format("sampled by job {}{}", sample["job"].get<std::string>(),
                                       node.empty() ? "," : " on " + node + ',');
  return pool_view(freshness(done, newest->sampled_at, kSampleFreshness, now), sample["sampled_at"],
                   reading_of_sample(sample), sample);
}

Json Board::describe_pool(const std::string& name, double now) const {
  const auto declared = std::ranges::find(settings_->pools, name, &BatchPoolConfig::name);
  const bool sampled = declared != settings_->pools.end() && declared->source == PoolSource::sample;
  Json view{{"name", name}, {"source", sampled ? "sample" : "collector"}};
  view.update(sampled ? describe_sampled_pool(name, now) : describe_read_pool(name, now));
  return view;
}

Json Board::pool(const std::string& name, double now) const {
  if (!pool_names().contains(name)) return nullptr;
  Json view = describe_pool(name, now);
  view["queues"] = queues_of(name);
  return view;
}

Json Board::pools(double now) const {
  Json views = Json::array();
  for (const std::string& name : pool_names()) {
    views.push_back(describe_pool(name, now));
    views.back()["queues"] = queues_of(name);
  }
  return views;
}

}  // namespace tidemark
