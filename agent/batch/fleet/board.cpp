#include "batch/fleet/board.h"

#include "batch/fleet/freshness.h"

namespace tidemark {

void Board::configure(const Config& config) {
  settings_ = config.fleet ? config.fleet : std::make_shared<const FleetConfig>();
  reporter_keys_.clear();
  for (const auto& [key, token] : config.web.reporter_tokens) reporter_keys_.insert(key);
}

void Board::take(const std::string& key, const ReportParts& parts) {
  for (const auto& [name, fresh] : parts) reports_[key][name] = fresh;
}

void Board::attribute(double now) {
  attributions_ = attribute_queues(queues_, settings_->pools, reports_, attributions_, now);
}

const ReportPart* Board::part(const std::string& key, const char* name) const {
  const auto parts = reports_.find(key);
  if (parts == reports_.end()) return nullptr;
  const auto found = parts->second.find(name);
  return found != parts->second.end() ? &found->second : nullptr;
}

std::set<std::string> Board::keys_with(const char* part_name) const {
  std::set<std::string> keys;
  for (const auto& [key, parts] : reports_)
    if (parts.contains(part_name)) keys.insert(key);
  return keys;
}

Json Board::report(const std::string& key, double now) const {
  const ReportPart* last = part(key, "report");
  Json view{{"key", key}};
  view.update(last != nullptr ? freshness(*last, now) : absence("nothing has been reported"));
  view["received_at"] = last != nullptr ? Json(iso_time(last->received_at)) : Json();
  return view;
}

Json Board::reports(double now) const {
  std::set<std::string> keys = keys_with("report");
  keys.insert(reporter_keys_.begin(), reporter_keys_.end());
  Json views = Json::array();
  for (const std::string& key : keys) views.push_back(report(key, now));
  return views;
}

Json Board::nodes(std::string_view except, double now) const {
  std::set<std::string> names = keys_with("node");
  names.insert(settings_->observability.expected.begin(), settings_->observability.expected.end());
  Json views = Json::array();
  for (const std::string& name : names) {
    if (name == except) continue;
    const ReportPart* last = part(name, "node");
    Json view{{"name", name}, {"self", false}};
    view.update(last != nullptr ? freshness(*last, now) : absence("this node has never reported"));
    view.update(last != nullptr ? last->body : Json{{"node", nullptr}, {"jobs", nullptr}});
    views.push_back(std::move(view));
  }
  return views;
}

}  // namespace tidemark
