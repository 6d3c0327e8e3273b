#include "store/local_runs.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/state_home.h"
#include "base/text.h"
#include "exec/shim/progress.h"
#include "model/json_field.h"
#include "model/without_end.h"
#include "store/damage.h"

namespace tidemark {
namespace {

// Of the folder, or of the nearest above it that exists.
uid_t nearest_owner(std::string folder) {
  struct stat status{};
  while (stat(folder.c_str(), &status) != 0 && !folder.empty()) folder.resize(folder.rfind('/'));
  return status.st_uid;
}

Json record_of_lost_agent(const std::string& started_at) {
  Json record =
      to_json(RunRecord{.outcome = Outcome::interrupted, .error = "its agent ended before it did"});
  record["started_at"] = started_at;
  return without_end(std::move(record));
}

}  // namespace

Json LocalRun::introduction() const {
  return {{"tell", "named"}, {"job", job}, {"run_id", run_id}, {"started_at", started_at}};
}

Result<LocalRuns> LocalRuns::find() {
  const std::string home = environment("HOME");
  if (!home.starts_with('/') && !environment("XDG_STATE_HOME").starts_with('/'))
    return fail("neither $HOME nor $XDG_STATE_HOME is set");
  const std::string folder = state_home(home) + "/jobs";
  // As under `sudo -E`: root would leave files there that the user could not use.
  if (const uid_t owner = nearest_owner(folder); owner != geteuid() && owner != 0)
    return fail("{} would be in another user's folder; set $XDG_STATE_HOME", folder);
  return LocalRuns(folder);
}

Result<Fd> LocalRuns::begin(const LocalRun& run) const {
  TRY(make_private_folders(runs()));
  if (list_folder(runs()).size() >= kMostWaiting)
    return fail("{} runs are waiting for 'agent check' in {}", kMostWaiting, runs());
  Fd file = TRY(open_file(runs() + run.run_id, O_WRONLY | O_CREAT | O_EXCL, 0600));
  flock(file.get(), LOCK_EX);
  const Json line{{"job", run.job}, {"started_at", run.started_at}, {"socket", run.socket}};
  const Status written = write_all(file.get(), dump(line) + '\n');
  if (written) return file;
  remove(run.run_id);
  return tl::unexpected(written.error());
}

Status LocalRuns::end(const Fd& file, const Json& record) {
  TRY(write_all(file.get(), dump(record) + '\n'));
  return sync_path(path_of(file));
}

std::vector<std::string> LocalRuns::run_ids() const {
  auto ids = list_folder(runs());
  std::ranges::sort(ids);
  return ids;
}

std::optional<LocalRun> LocalRuns::read(const std::string& run_id) const {
  const auto file = open_file(runs() + run_id, O_RDONLY);
  if (!file) return std::nullopt;
  const bool is_live = flock(file->get(), LOCK_SH | LOCK_NB) != 0;
  const std::string text = read_all(file->get()).value_or("");
  const auto lines = split(text, "\n");
  const auto line = [&](std::size_t number) {
    return number < lines.size() ? Json::parse(lines[number], nullptr, false) : Json();
  };
  const Json head = line(0);
  const bool has_head =
      std::ranges::all_of(std::array{"job", "started_at", "socket"},
                          [&](const char* key) { return json_field(head, key).is_string(); });
  if (!is_live && !text.empty() && (!has_head || (lines.size() > 1 && !line(1).is_object())))
    set_aside(runs() + run_id, folder_, fmt::format("the file of run {} is garbled", run_id));
  if (!has_head) return std::nullopt;
  LocalRun run{run_id, head["job"], head["started_at"], head["socket"], line(1)};
  if (!run.record.is_object()) run.record = is_live ? Json() : record_of_lost_agent(run.started_at);
  return run;
}

void LocalRuns::remove(const std::string& run_id) const { unlink((runs() + run_id).c_str()); }

void LocalRuns::hand_over(const std::string& socket, std::size_t most) const {
  auto ids = run_ids();
  ids.resize(std::min(ids.size(), most));
  for (const std::string& run_id : ids) {
    const auto run = read(run_id);
    if (!run || run->socket != socket || run->record.is_null()) continue;
    Progress progress(socket, run->introduction(), nullptr, {});
    if (!is_settled(progress.hand_over({{"record", run->record}}))) return;
    remove(run_id);
  }
}

Status LocalRuns::set_expected(const std::map<std::string, std::string>& by_job) const {
  for (const std::string& job : list_folder(expectations()))
    if (!by_job.contains(job)) unlink((expectations() + job).c_str());
  for (const auto& [job, text] : by_job) {
    if (expected_of(job) == text) continue;
    TRY(make_private_folders(expectations()));
    TRY(replace_file(expectations() + job, text));
  }
  return {};
}

std::string LocalRuns::expected_of(const std::string& job) const {
  return read_file(expectations() + job).value_or("");
}

}  // namespace tidemark
