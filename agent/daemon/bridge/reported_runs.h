#pragma once

#include <deque>
#include <set>

#include "daemon/bridge/app.h"

namespace tidemark {

struct RunName {
  JobKey job;
  std::string id;

  auto operator<=>(const RunName&) const = default;
};

// Takes the reports of runs, in any order and any number of times. Each says whether it was news.
class ReportedRuns {
 public:
  Result<bool> open(App& app, const RunName& run, const Json& body);
  Result<bool> close(App& app, const RunName& run, const Json& body);
  Result<bool> take_back(App& app, const RunName& run, const Json& body);

 private:
  // The latest, so that an open which comes late or again does not bring one back.
  std::set<RunName> taken_back_;
  std::deque<RunName> in_order_;
};

}  // namespace tidemark
