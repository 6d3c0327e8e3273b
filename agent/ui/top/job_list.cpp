#include "ui/top/job_list.h"

#include <array>
#include <cstring>

#include "base/text.h"
#include "base/units.h"

namespace tidemark::top {
namespace {

constexpr int kMarkWidth = 2;

// A way to sort the jobs: the lowest rank first, and then by name.
struct Order {
  std::string_view name;
  double (*rank)(const JobRow&);
};

constexpr auto kOrders = std::to_array<Order>({
    {"attention",
     [](const JobRow& job) {
       return (job.conditions.empty() ? 2.0 : 0) + (job.running > 0 ? 0 : 1);
     }},
    {"name", [](const JobRow&) { return 0.0; }},
    {"CPU",
     [](const JobRow& job) {
       return job.running_resources ? -job.running_resources->cpu_percent : 1;
     }},
    {"memory",
     [](const JobRow& job) {
       return -static_cast<double>(job.running_resources.value_or(LiveUse()).memory_bytes);
     }},
    {"next run", [](const JobRow& job) { return unix_time(job.due.value_or(Moment::max())); }},
});

Line last_run_of(const JobRow& job, Moment now) {
  if (!job.last_run) return Line("never", Look::faint);
  return outcome_cell(job.last_run->outcome)
      .add(" " + relative_time(job.last_run->started_at, now), Look::faint);
}

}  // namespace

Line JobRow::state() const {
  if (running > 0)
    return Line(running > 1 ? fmt::format("{} runs", running) : "running", Look::good);
  if (paused) return Line("paused", Look::warning);
  return Line(enabled ? "idle" : "disabled", Look::faint);
}

Line JobRow::cpu_chip() const {
  if (!running_resources) return {};
  return chip(fmt::format("{:>4}", percent_cell(running_resources->cpu_percent)), Look::cpu_chip);
}

Line JobRow::memory_chip() const {
  if (!running_resources) return {};
  return chip(fmt::format("{:>8}", format_size(running_resources->memory_bytes)),
              Look::memory_chip);
}

Line JobRow::condition_chips() const {
  Line chips;
  for (const OpenCondition& open : conditions) {
    const Condition condition = open.condition;
    const bool grave = condition == Condition::failed || condition == Condition::missed ||
                       condition == Condition::stuck;
    if (chips.width() > 0) chips.add(" ");
    chips.add(chip(cell(condition), grave ? Look::bad_chip : Look::warning_chip));
  }
  return silenced_until ? chips.add(chips.width() > 0 ? " silenced" : "silenced", Look::faint)
                        : chips;
}

int position_after_key(int position, Key key, int page, int last) {
  if (key == keys::kUp || key == 'k') --position;
  if (key == keys::kDown || key == 'j') ++position;
  if (key == keys::kPageUp) position -= page;
  if (key == keys::kPageDown || key == ' ') position += page;
  if (key == keys::kHome || key == 'g') position = 0;
  if (key == keys::kEnd || key == 'G') position = last;
  return std::max(std::min(position, last), 0);
}

void JobList::replace(std::vector<Job> jobs) {
  const auto kept = selection();
  shown_.clear();
  jobs_.clear();
  jobs_.reserve(jobs.size());
  for (Job& job : jobs) jobs_.emplace_back(std::move(job));
  has_many_owners_ = std::ranges::any_of(
      jobs_, [this](const JobRow& job) { return job.owner != jobs_.front().owner; });
  name_width_ = conditions_width_ = 0;
  std::size_t longest = 0;  // Names are ASCII.
  for (const JobRow& job : jobs_) {
    const std::size_t length = job.name.size() + std::to_string(job.owner).size();
    if (length > longest) name_width_ = std::max(name_width_, name_cell(job).width());
    longest = std::max(longest, length);
    conditions_width_ = std::max(conditions_width_, job.condition_chips().width());
  }
  arrange(kept);
}

void JobList::forget_use() {
  for (JobRow& job : jobs_) job.running_resources.reset();
}

void JobList::set_filter(std::string filter) {
  filter_ = std::move(filter);
  arrange(selection());
}

void JobList::next_order() {
  order_ = (order_ + 1) % kOrders.size();
  cursor_ = 0;
  cursor_moved_ = false;
  arrange(std::nullopt);
}

std::string_view JobList::order() const { return kOrders.at(order_).name; }

std::optional<JobRow> JobList::selection() const {
  return cursor_moved_ && selected() != nullptr ? std::optional(*selected()) : std::nullopt;
}

void JobList::arrange(const std::optional<JobRow>& selection) {
  shown_.clear();
  for (const JobRow& job : jobs_)
    if (strcasestr(job.name.c_str(), filter_.c_str()) != nullptr) shown_.push_back(&job);
  std::ranges::sort(shown_, {}, [rank = kOrders.at(order_).rank](const JobRow* job) {
    return std::tuple(rank(*job), std::string_view(job->name), job->owner,
                      std::string_view(name_of(job->origin)));
  });
  const auto kept = std::ranges::find_if(
      shown_, [&](const JobRow* job) { return selection && job->is(*selection); });
  cursor_ = kept != shown_.end() ? static_cast<int>(kept - shown_.begin()) : 0;
}

void JobList::press(Key key) {
  cursor_ = position_after_key(cursor_, key, page_, static_cast<int>(shown_.size()) - 1);
  cursor_moved_ = true;
}

const JobRow* JobList::selected() const { return shown_.empty() ? nullptr : shown_[cursor_]; }

const JobRow* JobList::find(const JobRow& job) const {
  const auto found = std::ranges::find_if(jobs_, [&](const JobRow& one) { return one.is(job); });
  return found != jobs_.end() ? &*found : nullptr;
}

Line JobList::counts() const {
  const auto running =
      std::ranges::count_if(jobs_, [](const JobRow& job) { return job.running > 0; });
  const auto troubled =
      std::ranges::count_if(jobs_, [](const JobRow& job) { return !job.conditions.empty(); });
  Line line(counted(jobs_.size(), "job", "jobs"));
  if (running > 0) line.add("  ").add(counted(running, "running", "running"), Look::good);
  if (troubled > 0) line.add("  ").add(counted(troubled, "unhealthy", "unhealthy"), Look::bad);
  return line;
}

Line JobList::name_cell(const JobRow& job) const {
  Line line(job.name, &job == selected() ? Look::bold : Look::plain);
  return has_many_owners_ ? line.add(fmt::format(" ({})", job.owner), Look::faint) : line;
}

Table JobList::table(int width) const {
  return {{{"JOB", std::clamp(name_width_, 3, std::max(width / 4, 12))},
           {"STATE", 8},
           {"CPU ", 7, true},
           {"MEMORY ", 10, true},
           {"HEALTH", std::clamp(conditions_width_, 6, std::max(width / 5, 13))},
           {"LAST RUN", 16},
           {"NEXT", 7},
           {"SCHEDULE", 11}},
          width - kMarkWidth};
}

Lines JobList::draw(int width, int height, Moment now) {
  if (shown_.empty())
    return Line(jobs_.empty() ? "No jobs yet. Add some to the configuration, or try 'agent run "
                                "--name NAME -- COMMAND'."
                              : fmt::format("No job's name has '{}' in it.", filter_))
        .wrapped(width);
  const int count = static_cast<int>(shown_.size());
  page_ = std::max(height - 1, 1);
  top_ = std::max(std::min(std::clamp(top_, cursor_ - page_ + 1, cursor_), count - page_), 0);
  const Table columns = table(width);
  Lines lines{Line().pad_to(kMarkWidth).add(columns.titles())};
  for (int i = top_; i < std::min(top_ + page_, count); ++i) {
    const JobRow& job = *shown_[i];
    const Line health = job.condition_chips();
    lines.emplace_back(i == cursor_ ? "▌ " : "  ", Look::cpu)
        .add(columns.row({name_cell(job), job.state(), job.cpu_chip(), job.memory_chip(),
                          health.width() > 0 ? health : Line("ok", Look::faint),
                          last_run_of(job, now),
                          Line(job.due && !job.paused ? relative_time(*job.due, now) : ""),
                          Line(job.schedule.value_or(""), Look::faint)}));
  }
  return lines;
}

}  // namespace tidemark::top
