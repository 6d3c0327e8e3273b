#include "ui/top/dashboard.h"

#include <climits>
#include <cuchar>

namespace tidemark::top {
namespace {

constexpr Seconds kNoticeLasts{5};
constexpr int kLeastHeightForNode = 18;
constexpr int kMargin = 1;

std::string in_utf8(Key letter) {
  std::string bytes(MB_LEN_MAX, '\0');
  std::mbstate_t state{};
  const std::size_t length = std::c32rtomb(bytes.data(), letter, &state);
  return bytes.substr(0, length <= bytes.size() ? length : 0);
}

void drop_last_letter(std::string& text) {
  while (!text.empty() && (text.back() & 0xc0) == 0x80) text.pop_back();
  if (!text.empty()) text.pop_back();
}

Line notice_of_change(const Feed::Answer& answer) {
  if (!answer.reply) return Line(answer.reply.error().message, Look::bad);
  const Verb verb = answer.question.verb;
  std::string done = verb == Verb::start ? "started" : cell(verb) + 'd';
  if (verb == Verb::cancel)
    done = std::get<JobChange>(*answer.reply).cancelled.value_or(0) == 0 ? "was not running"
                                                                         : "cancelled";
  return Line(answer.question.job + ' ' + done + '.', Look::good);
}

}  // namespace

void Dashboard::update() {
  for (Feed::Answer& answer : feed_.take()) take(std::move(answer));
  node_.update();
  if (const JobRow* job = page_ ? jobs_.find(page_->job()) : nullptr) page_->update(*job);
  auto questions = page_ ? page_->questions() : std::vector<Question>();
  questions.push_back({Verb::jobs});
  feed_.follow(questions);
}

void Dashboard::take(Feed::Answer answer) {
  const Verb verb = answer.question.verb;
  if (verb >= Verb::start) {
    notice_ = notice_of_change(answer);
    notice_ends_ = now() + kNoticeLasts;
  } else if (!answer.reply &&
             (answer.reply.error().kind == ErrorKind::failed || verb == Verb::jobs)) {
    outage_ = answer.reply.error().message;
    jobs_.forget_use();
  } else if (verb == Verb::jobs) {
    outage_.clear();
    listed_at_ = wall_clock();
    jobs_.replace(std::get<std::vector<Job>>(*std::move(answer.reply)));
    node_.follow_daemon(answer.daemon);
  } else if (page_) {
    page_->take(std::move(answer));
  }
}

const JobRow* Dashboard::current_job() const { return page_ ? &page_->job() : jobs_.selected(); }

void Dashboard::press(Key key) {
  notice_ends_ = {};
  if (auto question = std::exchange(to_confirm_, std::nullopt)) {
    if (key == 'y' || key == 'Y') feed_.ask_once(*std::move(question));
  } else if (filtering_) {
    press_in_filter(key);
  } else if (key == 'q') {
    done_ = true;
  } else if (key == 'n') {
    shows_node_ = !shows_node_;
  } else if (page_ && (key == keys::kEscape || key == keys::kBackspace)) {
    page_.reset();
  } else if (!press_for_job(key)) {
    page_ ? page_->press(key) : press_in_list(key);
  }
}

void Dashboard::press_in_filter(Key key) {
  std::string filter = jobs_.filter();
  if (key >= keys::kUp) return jobs_.press(key);
  filtering_ = key != keys::kEnter && key != keys::kEscape;
  if (key == keys::kEscape)
    filter.clear();
  else if (key == keys::kBackspace)
    drop_last_letter(filter);
  else if (key >= ' ')
    filter += in_utf8(key);
  jobs_.set_filter(std::move(filter));
}

void Dashboard::press_in_list(Key key) {
  const JobRow* job = jobs_.selected();
  if (key == '/')
    filtering_ = true;
  else if (key == keys::kEscape)
    jobs_.set_filter({});
  else if (key == 'o')
    jobs_.next_order();
  else if (job != nullptr && (key == keys::kEnter || key == keys::kRight || key == 'w'))
    page_.emplace(*job, key == 'w' ? JobPage::Tab::workers : JobPage::Tab::resources);
  else
    jobs_.press(key);
}

// Says whether the key is one that acts on the current job.
bool Dashboard::press_for_job(Key key) {
  const JobRow* job = current_job();
  if (job == nullptr) return false;
  if (key == 's' || key == 'c')
    to_confirm_ = job->question(key == 's' ? Verb::start : Verb::cancel);
  if (key == 'p') to_confirm_ = job->question(job->paused ? Verb::resume : Verb::pause);
  if (key != 'r' || !page_) return to_confirm_.has_value();
  feed_.ask_once(job->question(Verb::resume_workers));
  return true;
}

Lines Dashboard::header(const Canvas& canvas) const {
  Line title("Tidemark", Look::bold);
  title.add("  " + node_.host(), Look::faint);
  if (listed_at_) title.add("  ").add(jobs_.counts());
  Lines lines{title.end_with(Line(clock_time(canvas.now, canvas.now), Look::faint), canvas.width)};
  if (shows_node_ && canvas.height >= kLeastHeightForNode) append(lines, node_.draw(canvas.width));
  if (!outage_.empty()) {
    Line warning = chip("no daemon", Look::bad_chip).add(" " + outage_ + ". Trying again");
    if (listed_at_) warning.add("; what shows is from " + relative_time(*listed_at_, canvas.now));
    append(lines, warning.add(".").wrapped(canvas.width));
  }
  lines.emplace_back();
  return lines;
}

// Lists as many keys as fit, and always the one that quits.
Line Dashboard::key_help(int width) const {
  using Help = std::vector<std::pair<const char*, std::string>>;
  Help keys = page_ ? Help{{"esc", "back"}, {"tab", "view"}, {"↑↓", "scroll"}}
                    : Help{{"enter", "open"},
                           {"w", "workers"},
                           {"/", jobs_.filter().empty() ? "filter" : "filter: " + jobs_.filter()},
                           {"o", fmt::format("by {}", jobs_.order())}};
  if (page_ && page_->tab() == JobPage::Tab::workers) keys.emplace_back("t", "time span");
  const bool paused = current_job() != nullptr && current_job()->paused;
  keys.insert(keys.end(),
              {{"s", "start"}, {"c", "cancel"}, {"p", paused ? "resume" : "pause"}, {"n", "node"}});
  const Line quit = Line("q", Look::bold).add(" quit", Look::faint);
  Line line;
  for (const auto& [key, meaning] : keys) {
    const Line help = Line(key, Look::bold).add(" " + meaning + "  ", Look::faint);
    if (line.width() + help.width() + quit.width() > width) break;
    line.add(help);
  }
  return line.add(quit);
}

Lines Dashboard::footer(int width) const {
  Line above;
  if (const JobRow* job = jobs_.selected(); !page_ && job != nullptr && !job->conditions.empty())
    above.add(cell(job->conditions[0].condition) + ": ", Look::bad).add(job->conditions[0].detail);
  Lines lines = (now() < notice_ends_ ? notice_ : above).wrapped(width);
  lines.resize(std::min<std::size_t>(lines.size(), 2));
  if (to_confirm_)
    lines.push_back(chip(cell(to_confirm_->verb), Look::warning_chip)
                        .add(" " + to_confirm_->job + "?  ")
                        .add("y", Look::bold)
                        .add(" yes, any other key no", Look::faint));
  else if (filtering_)
    lines.push_back(Line("filter: ", Look::faint).add(jobs_.filter()).add(" ", Look::plain_chip));
  else
    lines.push_back(key_help(width));
  return lines;
}

Lines Dashboard::draw(int width, int height) {
  Canvas canvas{std::max(width - 2 * kMargin, 2), height, wall_clock()};
  Lines lines = header(canvas);
  const Lines bottom = footer(canvas.width);
  const int above_footer = std::max(height - static_cast<int>(bottom.size()), 1);
  canvas.height = above_footer - static_cast<int>(lines.size());
  if (page_)
    append(lines, page_->draw(canvas));
  else if (listed_at_)
    append(lines, jobs_.draw(canvas.width, canvas.height, canvas.now));
  else if (outage_.empty())
    lines.emplace_back("Loading…", Look::faint);
  lines.resize(above_footer);
  append(lines, bottom);
  for (Line& line : lines) line = Line().pad_to(kMargin).add(line.cut_to(canvas.width));
  return lines;
}

}  // namespace tidemark::top
