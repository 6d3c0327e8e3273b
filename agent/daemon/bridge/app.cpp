#include "daemon/bridge/app.h"

#include "config/text/words.h"
#include "config/values.h"

namespace tidemark {

Result<App> App::named(std::string name, Watchdog& watchdog) {
  if (!check_job_name(name)) return fail("an app's name has the form of a job's");
  return App(std::move(name), watchdog);
}

Result<JobKey> App::key_of(const std::string& job) const {
  TRY(check_job_name(job));
  return JobKey{geteuid(), Origin::bridge, name_ + ':' + job};
}

const Declaration* App::find(const JobKey& key) const {
  const WatchedJob* job = watchdog_->find(key);
  return job != nullptr && job->declaration ? &*job->declaration : nullptr;
}

std::vector<JobKey> App::jobs() const {
  const JobKey first{geteuid(), Origin::bridge, name_ + ':'};
  const JobKey past{geteuid(), Origin::bridge, name_ + static_cast<char>(':' + 1)};
  const auto& all = watchdog_->jobs();
  std::vector<JobKey> keys;
  for (auto job = all.lower_bound(first), end = all.lower_bound(past); job != end; ++job)
    if (job->second.declaration) keys.push_back(job->first);
  return keys;
}

Status App::check_room(std::size_t more) const {
  if (more == 0 || jobs().size() + more <= kMostJobs) return {};
  return fail(ErrorKind::conflict, "an app may have {} jobs at most", kMostJobs);
}

void App::declare(const JobKey& key, Declaration declaration, AppJob job) {
  job.app = name_;
  declaration.tags = {"app:" + name_};
  if (job.integration) declaration.tags.push_back("integration:" + *job.integration);
  declaration.details.text = to_json(job);
  watchdog_->declare(key, declaration);
}

Result<Moment> read_moment(const YamlNode& node) {
  const auto time = parse_iso_8601(TRY(read_line(node)));
  if (!time || unix_time(*time) < 0) return node.error("expected a time like 2027-01-31T08:00:00Z");
  return *time;
}

Status check_not_ahead(std::string_view what, Moment time, Moment now) {
  if (time <= now + kEarliestStart) return {};
  return fail("{} is in the future, since it is {} here; check the clocks", what, iso_8601(now));
}

}  // namespace tidemark
