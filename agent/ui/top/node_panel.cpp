#include "ui/top/node_panel.h"

#include <sys/utsname.h>

#include <algorithm>

#include "ui/text/table.h"

namespace tidemark::top {
namespace {

constexpr std::size_t kMostSeconds = 300;
constexpr int kNameWidth = 8;
constexpr int kFiguresWidth = 28;
constexpr int kShortestTrend = 10;

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace

NodePanel::NodePanel() : host_(host_name()), node_({}, now()) {}

void NodePanel::follow_daemon(pid_t pid) {
  if (std::exchange(daemon_, pid) != pid) node_ = Node({.daemon = {pid}}, now());
}

void NodePanel::update(double date) {
  if (now() < due_) return;
  due_ = now() + Seconds(0.9);
  latest_ = node_.snapshot(now());
  history_.push_back({date, latest_["cpu"]["percent"], latest_["memory"]["percent"]});
  if (history_.size() > kMostSeconds) history_.erase(0);
}

Line NodePanel::gauge(const char* name, const Json& figures, const std::string& of,
                      std::size_t column, int width) const {
  const Look look = column == 1 ? Look::cpu : Look::memory;
  const int meter_width = std::clamp(width - kNameWidth - kFiguresWidth, 0, 20);
  const Json& percent = json_field(figures, "percent");
  Line line(name, Look::faint);
  line.pad_to(kNameWidth)
      .add(meter(number_in(percent) / 100, meter_width, look))
      .add(fmt::format(" {:>4}", percent_cell(percent)), Look::bold)
      .add(fmt::format(" of {}{}", of, json_field(figures, "scope") == "cgroup" ? " (cgroup)" : ""))
      .pad_to(kNameWidth + meter_width + kFiguresWidth);

  const int room = std::min<int>(width - line.width(), kMostSeconds);
  if (room < kShortestTrend) return line;
  // A column for each reading, the newest at the right.
  const auto shown = std::min<std::ptrdiff_t>(room, std::ssize(history_));
  for (auto point = history_.end() - shown; point != history_.end(); ++point)
    line.add((*point)[column].is_null() ? " " : bar_of(number_in((*point)[column]) / 100), look);
  return line;
}

Lines NodePanel::draw(int width) const {
  const Json& cpu = json_field(latest_, "cpu");
  const Json& memory = json_field(latest_, "memory");
  const Json& daemon = json_field(latest_, "daemon");
  const double cpus = number_in(json_field(cpu, "count"));
  const bool seen = daemon_ != 0 && number_in(json_field(daemon, "rss_bytes")) > 0;
  return {gauge("CPU", cpu, fmt::format("{:g} CPU{}", cpus, cpus == 1 ? "" : "s"), 1, width),
          gauge("Memory", memory, size_cell(json_field(memory, "total_bytes")), 2, width),
          Line("Daemon", Look::faint)
              .pad_to(kNameWidth)
              .add(seen ? fmt::format("pid {}, {} of a core, {}", daemon_,
                                      percent_cell(daemon["cpu_percent"]),
                                      size_cell(daemon["rss_bytes"]))
                        : "-",
                   Look::faint)};
}

}  // namespace tidemark::top
