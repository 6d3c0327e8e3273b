#include <algorithm>
#include <cctype>

#include "base/units.h"
#include "dag/view/formats.h"

namespace tidemark {
namespace {

// What is worth showing of a task's needs: not the one CPU that most take.
std::string notable_needs(const Dag& dag, TaskIndex task) {
  Amounts needs = dag.needs(task);
  std::erase_if(needs,
                [](const auto& part) { return part.second == (part.first == kCpuSlots ? 1 : 0); });
  return amounts_text(needs);
}

// Graphviz reads backslashes and HTML entities even inside quotes.
std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
    if (letter == '&') escaped += "amp;";
  }
  return escaped;
}

// Two ids may print alike, and must not become one node.
std::string dot_name(const Dag& dag, TaskIndex task) {
  const std::string& id = dag.id(task);
  return fmt::format("\"{}{}\"", dot_text(id),
                     printable(id) == id ? "" : fmt::format("\t{}", task));
}

// Mermaid reads HTML, Markdown and directives even inside quotes.
std::string mermaid_text(std::string_view text) {
  std::string escaped;
  for (const unsigned char byte : printable(text)) {
    const bool plain =
        byte >= 0x80 || std::isalnum(byte) != 0 ||
        std::string_view(" ,./=-").find(static_cast<char>(byte)) != std::string::npos;
    const bool joins_words = byte == '_' && !escaped.empty() && std::isalnum(escaped.back()) != 0;
    escaped +=
        plain || joins_words ? std::string(1, static_cast<char>(byte)) : fmt::format("#{};", byte);
  }
  return escaped;
}

// `from` and `to` are shares of the whole width. What is shorter than a cell is a thin line.
std::string gantt_bar(double from, double to, std::size_t width) {
  const auto cell = [&](double share) -> std::size_t {
    return std::lround(share * static_cast<double>(width));
  };
  const std::size_t first = std::min(cell(from), width - 1);
  const std::size_t last = cell(to);
  std::string bar(first, ' ');
  if (cell(from) == last) bar += "▏";
  for (std::size_t at = cell(from); at < last; ++at) bar += "█";
  return bar;
}

}  // namespace

std::string format_dot(const Dag& dag, std::string_view name) {
  std::string text = fmt::format(
      "digraph \"{}\" {{\n  rankdir=LR;\n  node [shape=box, style=rounded];\n", dot_text(name));
  for (TaskIndex task = 0; task < dag.size(); ++task) {
    const std::string needs = notable_needs(dag, task);
    text += fmt::format("  {} [label=\"{}{}{}\"];\n", dot_name(dag, task), dot_text(dag.id(task)),
                        needs.empty() ? "" : "\\n", dot_text(needs));
  }
  for (TaskIndex task = 0; task < dag.size(); ++task)
    for (const TaskIndex child : dag.children(task))
      text += fmt::format("  {} -> {};\n", dot_name(dag, task), dot_name(dag, child));
  return text + "}\n";
}

std::string format_mermaid(const Dag& dag) {
  std::string text = "flowchart LR\n";
  for (TaskIndex task = 0; task < dag.size(); ++task) {
    const std::string needs = notable_needs(dag, task);
    text += fmt::format("  t{}[\"{}{}{}\"]\n", task, mermaid_text(dag.id(task)),
                        needs.empty() ? "" : "<br>", mermaid_text(needs));
  }
  for (TaskIndex task = 0; task < dag.size(); ++task)
    for (const TaskIndex child : dag.children(task))
      text += fmt::format("  t{} --> t{}\n", task, child);
  return text;
}

std::string format_gantt(const Dag& dag, const Plan& plan, TextStyle style) {
  constexpr std::size_t kTimeWidth = 11;
  const std::size_t columns = std::max<std::size_t>(style.columns, 60);
  std::size_t id_width = 4;
  for (const TaskIndex task : plan.order)
    id_width = std::clamp(dag.id(task).size(), id_width, columns / 3);
  const std::size_t bar_width = columns - id_width - 2 * (kTimeWidth + 1) - 3;
  const auto line = [&](std::string_view id, std::string_view start, std::string_view cost) {
    return fmt::format("{:<{}} {:>{}} {:>{}}  ", id, id_width, start, kTimeWidth, cost, kTimeWidth);
  };
  const Seconds whole = std::max(plan.makespan, Seconds(1e-9));

  std::string text = paint(style, Ink::faint,
                           fmt::format("{}0{:>{}}", line("TASK", "START", "TAKES"),
                                       format_duration(plan.makespan), bar_width - 1)) +
                     '\n';
  for (const TaskIndex task : plan.order) {
    const Seconds start = plan.starts[task];
    const std::string bar = gantt_bar(start / whole, (start + dag.cost(task)) / whole, bar_width);
    text += line(printable(dag.id(task), id_width), format_duration(start),
                 format_duration(dag.cost(task))) +
            paint(style, Ink::cyan, bar) + '\n';
  }
  return text;
}

}  // namespace tidemark
