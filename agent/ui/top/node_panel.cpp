#include "ui/top/node_panel.h"

#include "ui/top/widgets.h"

namespace tidemark::top {
namespace {

constexpr std::size_t kMostSeconds = 300;
constexpr int kNameWidth = 8;
constexpr int kFiguresWidth = 28;
constexpr int kShortestTrend = 10;

const char* scope_note(const std::optional<Label>& scope) {
  return scope == "cgroup" ? " (cgroup)" : "";
}

Line gauge(const char* name, const NodePanel::Trend& trend, const std::string& of, Look look,
           int width) {
  const int meter_width = std::clamp(width - kNameWidth - kFiguresWidth, 0, 20);
  const auto percent = trend.empty() ? std::nullopt : trend.back();
  Line line(name, Look::faint);
  line.pad_to(kNameWidth)
      .add(meter(percent.value_or(0) / 100, meter_width, look))
      .add(fmt::format(" {:>4}", percent_cell(percent)), Look::bold)
      .add(" of " + of)
      .pad_to(kNameWidth + meter_width + kFiguresWidth);

  const int room = std::min<int>(width - line.width(), kMostSeconds);
  if (room < kShortestTrend) return line;
  // A column for each reading, the newest at the right.
  const auto shown = std::min<std::ptrdiff_t>(room, std::ssize(trend));
  for (auto point = trend.end() - shown; point != trend.end(); ++point)
    line.add(*point ? bar_of(**point / 100) : " ", look);
  return line;
}

}  // namespace

void NodePanel::follow_daemon(pid_t pid) {
  if (std::exchange(daemon_, pid) != pid) node_ = Node({.daemon = {pid}}, now());
}

void NodePanel::update() {
  if (now() < due_) return;
  due_ = now() + Seconds(0.9);
  const NodeSnapshot latest = node_.snapshot(now());
  cpu_ = latest.cpu.value_or(CpuLoad());
  memory_ = latest.memory.value_or(MemoryLoad());
  footprint_ = latest.daemon;
  cpu_trend_.emplace_back(cpu_.percent);
  memory_trend_.emplace_back(memory_.percent);
  for (Trend* trend : {&cpu_trend_, &memory_trend_})
    if (trend->size() > kMostSeconds) trend->pop_front();
}

Lines NodePanel::draw(int width) const {
  const double cpus = cpu_.count.value_or(0);
  const std::string all_cpus = fmt::format("{:g} CPU{}", cpus, cpus == 1 ? "" : "s");
  const std::string all_memory = size_cell(std::optional<Bytes>(memory_.total_bytes));
  const bool seen = daemon_ != 0 && footprint_.rss_bytes > 0;
  return {
      gauge("CPU", cpu_trend_, all_cpus + scope_note(cpu_.scope), Look::cpu, width),
      gauge("Memory", memory_trend_, all_memory + scope_note(memory_.scope), Look::memory, width),
      Line("Daemon", Look::faint)
          .pad_to(kNameWidth)
          .add(seen ? fmt::format("pid {}, {} of a core, {}", daemon_,
                                  percent_cell(footprint_.cpu_percent),
                                  size_cell(footprint_.rss_bytes))
                    : "-",
               Look::faint)};
}

}  // namespace tidemark::top
