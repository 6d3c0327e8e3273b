#include "dag/view/console.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "base/units.h"
#include "exec/signals.h"

namespace tidemark {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr std::size_t kMostNamed = 8;
constexpr Bytes kMostBacklog = 64 * kMiB;
constexpr Seconds kWhileReaderIsBehind{0.01};

bool ends_in_mid_line(std::string_view text) { return !text.empty() && !text.ends_with('\n'); }

}  // namespace

void Console::say(std::string_view text) {
  std::string before(std::exchange(line_drawn_, false) ? kEraseLine : "");
  for (const Success& success : untold_) before += success_line(success);
  untold_.clear();
  writer_.write(STDERR_FILENO, std::move(before += text));
}

// The tasks' stdout stays byte for byte as it was. What we add goes to stderr.
void Console::wrote(TaskIndex task, std::string_view out, std::string_view err) {
  const bool headed = std::exchange(last_writer_, task) != task && !options_.quiet;
  say(headed ? paint(options_.style, Ink::faint, "── " + run_.config(task).id) + '\n' : "");
  // A cluster keeps its jobs' limits by itself, and a job's whole output comes at once.
  if (run_.on_cluster && !was_asked_to_end()) std::ignore = writer_.drain(kMostBacklog);
  writer_.write(options_.out, std::string(out));
  if (!out.empty()) used_by_tasks_.insert(options_.out);
  if (!err.empty()) used_by_tasks_.insert(STDERR_FILENO);
  if (ends_in_mid_line(out) && (options_.out == STDERR_FILENO || isatty(options_.out) != 0))
    say("\n");
  say(err);
  if (ends_in_mid_line(err)) say("\n");
}

std::string Console::success_line(const Success& success) const {
  const AttemptBrief& brief = *run_.tasks[success.task].last;
  const auto memory = brief.memory_text();
  return fmt::format("{} {}  {}{}{}\n", tally(success.number), run_.config(success.task).id,
                     format_duration(brief.duration), memory ? "  " + *memory : "", estimate());
}

std::string Console::tally(std::size_t ended) const {
  return fmt::format("[{}/{}]", ended, run_.tasks.size());
}

std::string Console::estimate() const {
  const Seconds left = expected_end_.value_or(Seconds()) - run_.elapsed();
  return left < Seconds(1) || run_.dispatcher.finished()
             ? ""
             : fmt::format("  about {} left", format_duration(left));
}

void Console::ended(TaskIndex task, const RunRecord& /*record*/) {
  last_writer_.reset();
  const AttemptBrief& brief = *run_.tasks[task].last;
  const std::string& id = run_.config(task).id;
  if (!brief.trouble.empty()) {
    const bool again = run_.dispatcher.state(task) == TaskState::delayed;
    say(fmt::format("{} {}  {}{}\n", tally(), id,
                    paint(options_.style, again ? Ink::yellow : Ink::red, printable(brief.trouble)),
                    again ? "; it will be tried again" : ""));
  } else if (!options_.live && !options_.quiet) {
    // The last estimate may have been made while this task, by its cost, had long to go.
    if (brief.duration >= kBetweenLooks) estimating_.if_due([this] { renew_estimate(); });
    untold_.push_back({task, run_.count_ended()});
    if (!run_.is_brisk) say("");
  }
}

void Console::noted(std::string_view text) {
  if (!options_.quiet) say(paint(options_.style, Ink::yellow, printable(text)) + '\n');
}

// To wait for a CPU is the ordinary state of things, and needs no word.
std::vector<std::pair<TaskIndex, std::string>> Console::held_up() const {
  constexpr std::size_t kMostAsked = 100;
  std::vector<std::pair<TaskIndex, std::string>> found;
  for (TaskIndex task = 0, asked = 0;
       task < run_.tasks.size() && asked < kMostAsked && found.size() < kMostNamed; ++task) {
    const TaskState state = run_.dispatcher.state(task);
    if (state != TaskState::ready && state != TaskState::admitted && !run_.queued.contains(task))
      continue;
    ++asked;
    if (const std::string why = run_.why(task);
        !why.starts_with("needs cpu_slots=1,") && !why.starts_with("waits to be submitted"))
      found.emplace_back(task, printable(why));
  }
  return found;
}

std::string Console::live_line() const {
  std::vector<std::string> running;
  for (TaskIndex task = 0; task < run_.tasks.size() && running.size() < kMostNamed; ++task)
    if (run_.state(task) == "running") running.push_back(run_.config(task).id);
  std::string line = fmt::format("{}{}  {}", tally(), estimate(), join(running, ", "));
  if (run_.cancelled_by) line += "; ending (Ctrl-C again to kill)";
  if (const auto held = held_up(); !held.empty())
    line += fmt::format("{}{} {}", running.empty() ? "" : "; ", run_.config(held[0].first).id,
                        held[0].second);
  return printable(line, std::max<std::size_t>(options_.style.columns, 2) - 1);
}

void Console::renew_estimate() {
  const auto left = run_.time_left();
  expected_end_ = left ? std::optional(run_.elapsed() + *left) : std::nullopt;
}

void Console::show_progress() {
  renew_estimate();
  if (options_.live) {
    if (writer_.backlog() > 0) return;  // Stale lines would pile up.
    say(live_line());
    line_drawn_ = true;
    return;
  }
  say("");
  for (const auto& [task, why] : held_up())
    if (explained_.insert(task).second)
      say(fmt::format("{} {} {}\n", tally(), run_.config(task).id, why));
}

void Console::check_reader() {
  const auto is_broken = [this](int fd) {
    const Status written = writer_.status_of(fd);
    return !written && written.error().code == EPIPE;
  };
  if (std::ranges::any_of(used_by_tasks_, is_broken))
    run_.reader = Reader::cut_off;
  else if (writer_.backlog() > kMostBacklog)
    run_.reader = Reader::behind;
  else if (run_.reader == Reader::behind)
    run_.reader = Reader::keeping_up;
  checking_reader_.if_due([this] {
    if (pollfd out{options_.out}; run_.reader == Reader::keeping_up && poll(&out, 1, 0) > 0)
      run_.reader = Reader::gone;
  });
}

void Console::update() {
  check_reader();
  if (!options_.quiet) pacer_.if_due([this] { show_progress(); });
}

Instant Console::next_update() const {
  if (run_.reader == Reader::behind) return now() + kWhileReaderIsBehind;
  return std::min(checking_reader_.due(), options_.quiet ? Instant::max() : pacer_.due());
}

Status Console::flush() {
  TRY(writer_.drain());
  return writer_.status_of(options_.out);
}

}  // namespace tidemark
