#pragma once

#include <map>

#include "ui/top/job_list.h"

namespace tidemark::top {

inline constexpr std::string_view kUnmonitored =
    "This job is not monitored. Set 'monitorResources: true' on it in the configuration.";

// The body of each tab.
Lines draw_resources(const JobResources& resources, const std::vector<Run>& finished,
                     const Canvas& canvas);
Lines draw_workers(const WorkersView& view, bool since_opened, const Canvas& canvas);
Lines draw_processes(const WorkersView& view, const Canvas& canvas);

// One job, with a tab for each view. Only the open view's questions are asked.
class JobPage {
 public:
  enum class Tab : std::uint8_t { resources, workers, processes };

  JobPage(JobRow job, Tab tab) : job_(std::move(job)), tab_(tab) {}

  [[nodiscard]] const JobRow& job() const { return job_; }
  void update(const JobRow& job) { job_ = job; }

  [[nodiscard]] std::vector<Question> questions() const;
  void take(Feed::Answer answer);
  void press(Key key);

  [[nodiscard]] Tab tab() const { return tab_; }
  Lines draw(Canvas canvas);

 private:
  [[nodiscard]] Lines header(int width) const;
  [[nodiscard]] Lines view(const Canvas& canvas) const;

  JobRow job_;
  Tab tab_;
  std::map<Verb, Result<Reply>> answers_;
  bool since_opened_ = false;
  int scroll_ = 0;
  int last_scroll_ = 0;
  int page_ = 1;
};

}  // namespace tidemark::top
