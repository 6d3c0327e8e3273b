#include "ui/top/job_page.h"

#include <array>

namespace tidemark::top {
namespace {

constexpr std::array kTabNames{"Resources", "Workers", "Processes"};

}  // namespace

std::vector<Question> JobPage::questions() const {
  if (tab_ != Tab::resources) return {job_.question(Verb::workers)};
  return {job_.question(Verb::resources), job_.question(Verb::runs)};
}

void JobPage::take(Feed::Answer answer) {
  if (std::ranges::count(questions(), answer.question) > 0)
    answers_[answer.question.verb] = std::move(answer.reply);
}

void JobPage::press(Key key) {
  const auto count = static_cast<Key>(kTabNames.size());
  auto tab = static_cast<Key>(tab_);
  if (key >= '1' && key < '1' + count) tab = key - '1';
  if (key == keys::kTab || key == keys::kRight) tab = (tab + 1) % count;
  if (key == keys::kLeft) tab = (tab + count - 1) % count;
  if (std::exchange(tab_, static_cast<Tab>(tab)) != static_cast<Tab>(tab)) scroll_ = 0;
  if (key == 't') since_opened_ = !since_opened_;
  scroll_ = position_after_key(scroll_, key, page_, last_scroll_);
}

Lines JobPage::header(int width) const {
  Line title(job_.name, Look::bold);
  for (const Line& part :
       {job_.state(), job_.cpu_chip(), job_.memory_chip(), job_.condition_chips()})
    if (part.width() > 0) title.add("  ").add(part);
  Line tabs;
  for (std::size_t i = 0; i < kTabNames.size(); ++i)
    tabs.add(chip(fmt::format("{} {}", i + 1, kTabNames.at(i)),
                  static_cast<Tab>(i) == tab_ ? Look::plain_chip : Look::faint));
  return {title.end_with(Line(job_.schedule.value_or(""), Look::faint), width), tabs, Line()};
}

Lines JobPage::view(const Canvas& canvas) const {
  std::vector<const Reply*> replies;
  for (const Question& question : questions()) {
    const auto answer = answers_.find(question.verb);
    if (answer == answers_.end()) return canvas.paragraph("Loading…", Look::faint);
    const Result<Reply>& reply = answer->second;
    if (!reply)
      return canvas.paragraph(reply.error().kind == ErrorKind::not_found
                                  ? "It has no recorded run yet."
                                  : reply.error().message);
    replies.push_back(&*reply);
  }
  if (tab_ == Tab::resources)
    return draw_resources(std::get<JobResources>(*replies[0]), std::get<RunList>(*replies[1]).runs,
                          canvas);
  const auto& workers = std::get<WorkersView>(*replies[0]);
  return tab_ == Tab::workers ? draw_workers(workers, since_opened_, canvas)
                              : draw_processes(workers, canvas);
}

Lines JobPage::draw(Canvas canvas) {
  Lines lines = header(canvas.width);
  page_ = canvas.height = std::max(canvas.height - static_cast<int>(lines.size()), 1);
  Lines body;
  if (tab_ == Tab::resources && !job_.conditions.empty()) {
    for (const OpenCondition& open : job_.conditions)
      append(body,
             Line(cell(open.condition) + ": ", Look::bad).add(open.detail).wrapped(canvas.width));
    body.emplace_back();
  }
  append(body, view(canvas));

  const int length = static_cast<int>(body.size());
  last_scroll_ = std::max(length - page_, 0);
  scroll_ = std::min(scroll_, last_scroll_);
  if (last_scroll_ > 0)
    lines[1].end_with(
        Line(fmt::format("lines {}-{} of {}", scroll_ + 1, scroll_ + page_, length), Look::faint),
        canvas.width);
  lines.insert(lines.end(), body.begin() + scroll_,
               body.begin() + std::min(scroll_ + page_, length));
  return lines;
}

}  // namespace tidemark::top
