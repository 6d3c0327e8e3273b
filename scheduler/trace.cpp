#include "tidemark/trace.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "unit_numbers.h"

namespace tidemark {
namespace {

class ChromeWriter {
 public:
  explicit ChromeWriter(std::ostream& out) : out_(out) {}

  void add(const TraceEvent& event) {
    using enum TraceEvent::Kind;
    const auto [row, is_new] = rows_.try_emplace(event.task);
    if (is_new) row->second = row_numbers_.take();
    event_ = &event;
    row_ = row->second;
    switch (event.kind) {
      case acquired:
        return account("resource_acquired", 1);
      case started:
        return write("B", event.task, nlohmann::json::object());
      case completed:
        return end_task("completed");
      case failed:
        return end_task("failed");
      case cancelled:
        return end_task("cancelled");
      case released:
        row_numbers_.give_back(row_);
        rows_.erase(row);
        return account("resource_released", -1);
    }
  }

 private:
  void end_task(const char* outcome) { write("E", event_->task, {{"outcome", outcome}}); }

  void account(const char* name, Amount sign) {
    write("i", name, {{"task", event_->task}, {"resources", event_->resources}});
    for (const auto& [resource, amount] : event_->resources)
      write("C", resource, {{"allocated", allocated_[resource] += sign * amount}});
  }

  void write(const char* phase, const std::string& name, nlohmann::json arguments) {
    const nlohmann::json event{{"ph", phase},     {"name", name},
                               {"pid", 1},        {"ts", std::llround(event_->at.count() * 1e6)},
                               {"tid", row_ + 1}, {"args", std::move(arguments)}};
    out_ << std::exchange(separator_, ",\n")
         << event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  std::ostream& out_;
  const char* separator_ = "\n";
  UnitNumbers row_numbers_;
  std::unordered_map<std::string_view, int> rows_;
  Amounts allocated_;
  const TraceEvent* event_ = nullptr;
  int row_ = 0;
};

}  // namespace

void Trace::write_chrome_json(std::ostream& out) const {
  out << R"({"displayTimeUnit":"ms","traceEvents":[)";
  ChromeWriter writer(out);
  for (const TraceEvent& event : events) writer.add(event);
  out << "\n]}\n";
}

}  // namespace tidemark
