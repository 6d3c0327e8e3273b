#pragma once

#include "config/yaml/yaml.h"
#include "daemon/watchdog/watchdog.h"

namespace tidemark {

// What the bridge remembers of a job. It is kept as the declaration's details.
struct AppJob {
  std::string app;
  std::optional<std::string> integration;  // Empty until a sync has declared it.
  bool gone = false;
  std::optional<std::string> why_unscheduled;
  std::optional<std::string> disputed;  // The schedule that a notice has been sent about.

  static AppJob of(const Declaration& declaration) {
    return from_json<AppJob>(declaration.details.text).value_or(AppJob());
  }
};
JSON_FIELDS(AppJob, app, integration, gone, why_unscheduled, disputed)

// One app's jobs among the watchdog's. They are named APP:JOB, and no other name holds a colon.

class App {
 public:
  static constexpr std::size_t kMostJobs = 10'000;

  static Result<App> named(std::string name, Watchdog& watchdog);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Watchdog& watchdog() const { return *watchdog_; }
  [[nodiscard]] Result<JobKey> key_of(const std::string& job) const;
  [[nodiscard]] const Declaration* find(const JobKey& key) const;
  [[nodiscard]] std::vector<JobKey> jobs() const;
  [[nodiscard]] Status check_room(std::size_t more) const;

  // Adds the tags and the details.
  void declare(const JobKey& key, Declaration declaration, AppJob job);

 private:
  App(std::string name, Watchdog& watchdog) : name_(std::move(name)), watchdog_(&watchdog) {}

  std::string name_;
  Watchdog* watchdog_;
};

Result<Moment> read_moment(const YamlNode& node);
// A reporter's clock may be a little ahead of ours.
Status check_not_ahead(std::string_view what, Moment time, Moment now);

}  // namespace tidemark
