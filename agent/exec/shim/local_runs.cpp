#include "exec/shim/local_runs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "exec/shim/progress.h"

namespace tidemark {
namespace {

// The owner of the folder, or else of the nearest folder above it that exists.
uid_t nearest_owner(std::string folder) {
  struct stat status{};
  while (stat(folder.c_str(), &status) != 0 && !folder.empty()) folder.resize(folder.rfind('/'));
  return status.st_uid;
}

}  // namespace

Result<LocalRuns> LocalRuns::find() {
  const std::string home = environment("HOME");
  if (!home.starts_with('/') && !environment("XDG_STATE_HOME").starts_with('/'))
    return fail("neither $HOME nor $XDG_STATE_HOME is set");
  const std::string folder = state_home(home) + "/jobs";
  // Under `sudo -E`, root would leave files in the user's folder that the user could not use.
  if (const uid_t owner = nearest_owner(folder); owner != geteuid() && owner != 0)
    return fail("{} would be in another user's folder; set $XDG_STATE_HOME", folder);
  return LocalRuns(folder);
}

Result<Fd> LocalRuns::begin(const RunHeader& header, const std::string& socket) const {
  TRY(make_private_folders(spool().folder()));
  if (list_folder(spool().folder()).size() >= kMostWaiting)
    return fail("{} runs are waiting for 'agent check' in {}", kMostWaiting, spool().folder());
  Fd file = TRY(spool().open(header.run_id));
  const Status written = Spool::add(file, {.header = header, .socket = socket});
  if (written) return file;
  spool().remove(header.run_id);
  return tl::unexpected(written.error());
}

std::optional<SpooledRun> LocalRuns::read(const std::string& run_id) const {
  auto run = spool().read(run_id);
  if (run && run->is_garbled && !run->is_locked) spool().set_aside(run_id);
  if (!run || !run->header) return std::nullopt;
  if (!run->record && !run->is_locked)
    run->record = Run::unended(*run->header, Outcome::interrupted, "its agent ended before it did");
  return run;
}

void LocalRuns::hand_over(const std::string& socket, std::size_t most) const {
  auto ids = spool().run_ids();
  ids.resize(std::min(ids.size(), most));
  for (const std::string& run_id : ids) {
    const auto run = read(run_id);
    if (!run || run->socket != socket || !run->record) continue;
    if (!is_settled(Progress(socket, {*run->header}, nullptr, {}).hand_over(*run->record))) return;
    spool().remove(run_id);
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
