#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/exposition.h"
#include "daemon/queries/overview.h"

namespace tidemark {

// The families that have samples for each job, or for each DAG. It writes the same text as
// Exposition, but puts each job's labels together once: they are most of a large scrape.
class JobExposition {
 public:
  // Appends to `text`.
  JobExposition(const JobViews& jobs, bool of_dags, std::string& text);

  // `visit` is given each job, and adds its samples. A family with none is left out.
  template <typename Visit>
  void family(const char* name, MetricType type, const char* help, Visit visit) {
    begin_family(name, type, help);
    for (const Subject& subject : subjects_) {
      labels_ = subject.labels;
      visit(*subject.job);
    }
  }

  // `word` needs no escapes.
  void add(double value, std::string_view label = {}, std::string_view word = {});
  // `counts` has one for each bound, and one for the rest.
  void add_histogram(std::span<const double> bounds, std::span<const Count> counts, double sum);

 private:
  struct Subject {
    const JobView* job;
    std::string labels;
  };

  void begin_family(const char* name, MetricType type, const char* help);
  void add_line(std::string_view suffix, double value, std::string_view label = {},
                std::string_view word = {});

  std::string kind_;
  std::string& text_;
  std::vector<Subject> subjects_;
  std::string name_;
  std::string unwritten_heading_;
  std::string_view labels_;
};

}  // namespace tidemark
