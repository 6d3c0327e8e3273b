#pragma once

#include "ui/top/job_page.h"
#include "ui/top/node_panel.h"

namespace tidemark::top {

// What is on the screen, and what each key does to it.
class Dashboard {
 public:
  explicit Dashboard(Feed& feed) : feed_(feed) {}

  // Takes the feed's answers, and tells it what to ask from now on.
  void update();
  void press(Key key);
  [[nodiscard]] bool done() const { return done_; }

  Lines draw(int width, int height);

 private:
  void take(Feed::Answer answer);
  void press_in_filter(Key key);
  void press_in_list(Key key);
  bool press_for_job(Key key);

  [[nodiscard]] const JobRow* current_job() const;
  [[nodiscard]] Lines header(const Canvas& canvas) const;
  [[nodiscard]] Lines footer(int width) const;
  [[nodiscard]] Line key_help(int width) const;

  Feed& feed_;
  NodePanel node_;
  JobList jobs_;
  std::optional<JobPage> page_;
  std::optional<Moment> listed_at_;
  std::string outage_;                  // Why the daemon does not answer, while it does not.
  std::optional<Question> to_confirm_;  // A change that waits for the user's "y".
  Line notice_;
  Instant notice_ends_;
  bool filtering_ = false;
  bool shows_node_ = true;
  bool done_ = false;
};

}  // namespace tidemark::top
