#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "ui/text/report.h"

namespace tidemark {
namespace {

constexpr std::size_t kFigureColumns = 51;
constexpr std::size_t kDeepestIndent = 24;

std::string figures(std::string_view pid, std::string_view start, std::string_view cpu,
                    std::string_view own_peak, std::string_view share) {
  return fmt::format("{:>7} {:>10} {:>10} {:>9} {:>9}  ", pid, start, cpu, own_peak, share);
}

struct Row {
  const ProcessRecord* process;
  std::string branch;  // Drawn before the process.
  std::string trunk;   // Drawn before its children.
  std::size_t depth;
};

std::string format_row(const Row& row, TextStyle style) {
  const ProcessRecord& process = *row.process;
  const std::string ending = process.exit_code == 0 ? "" : describe_exit(process);
  const std::size_t used =
      kFigureColumns + 2 * std::min(row.depth, kDeepestIndent) + ending.size() + 2;
  const std::size_t room = std::max<std::size_t>(style.columns - std::min(style.columns, used), 24);
  return figures(std::to_string(process.pid), format_duration(process.start_seconds),
                 format_duration(process.cpu_seconds), format_size(process.max_memory_bytes),
                 process.peak_share_bytes > 0 ? format_size(process.peak_share_bytes) : "-") +
         paint(style, Ink::faint, row.branch) +
         printable(process.command.empty() ? process.name : process.command, room) +
         (ending.empty() ? "" : "  " + paint(style, Ink::yellow, ending)) + '\n';
}

}  // namespace

std::string format_process_tree(const Resources& resources, TextStyle style) {
  std::set<Count> listed;
  // By the parent's id. Processes whose parent is not listed are under 0.
  std::map<Count, std::vector<const ProcessRecord*>> children;
  for (const ProcessRecord& process : resources.top_processes) {
    const Count parent = process.parent_id.value_or(0);
    children[listed.contains(parent) ? parent : 0].push_back(&process);
    listed.insert(process.id);
  }

  std::string text =
      paint(style, Ink::faint, figures("PID", "START", "CPU", "OWN PEAK", "AT PEAK") + "COMMAND") +
      '\n';
  std::vector<Row> pending;
  for (const ProcessRecord* root : children[0] | std::views::reverse)
    pending.push_back({root, "", "", 0});
  while (!pending.empty()) {
    const Row row = std::move(pending.back());
    pending.pop_back();
    text += format_row(row, style);
    const auto& own = children[row.process->id];
    for (auto child = own.rbegin(); child != own.rend(); ++child) {
      const bool last = child == own.rbegin();
      const char* trunk = last ? "  " : "│ ";
      pending.push_back({*child, row.trunk + (last ? "└ " : "├ "),
                         row.trunk + (row.depth < kDeepestIndent ? trunk : ""), row.depth + 1});
    }
  }
  if (resources.processes > listed.size())
    text += paint(style, Ink::faint,
                  fmt::format("and {}; --keep lists more",
                              counted(*resources.processes - listed.size(), "smaller process",
                                      "smaller processes"))) +
            '\n';
  return text;
}

}  // namespace tidemark
