#include "daemon/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "process/limits.h"

namespace tidemark {
namespace {

// The lines as one object. One that a full disk cut short is passed over.
Json read_lines(const std::string& path) {
  Json merged = Json::object();
  const std::string text = read_file(path).value_or("");
  for (const auto line : split(text, "\n"))
    if (const Json parsed = Json::parse(line, nullptr, false); parsed.is_object())
      merged.update(parsed);
  return merged;
}

// On a line of its own, whatever a full disk left of the one before.
Status add_line(const Fd& file, const Json& line) {
  return write_all(file.get(), '\n' + dump(line) + '\n');
}

bool is_locked(const std::string& path) {
  const auto file = open_file(path, O_RDONLY);
  return file && flock(file->get(), LOCK_EX | LOCK_NB) != 0;
}

}  // namespace

void Spool::note_wait(const std::string& run_id, const Json& header, double until) const {
  if (const auto file = open_file(path(run_id), O_WRONLY | O_CREAT | O_APPEND, 0600))
    std::ignore = add_line(*file, {{"waiting", header}, {"until", until}});
}

void Spool::note_result(const std::string& run_id, const Json& header, const Json& result) const {
  if (const auto file = open_file(path(run_id), O_WRONLY | O_APPEND))
    if (!add_line(*file, {{"header", header}, {"result", result}})) remove(run_id);
}

Result<Fd> Spool::open_for_shim(const std::string& run_id) const {
  Fd file = TRY(open_file(path(run_id), O_WRONLY | O_CREAT | O_APPEND, 0600));
  flock(file.get(), LOCK_SH);  // A dead daemon's shim may not have given up yet.
  return file;
}

Status Spool::begin(const Fd& file, const Json& header, pid_t shim) {
  return add_line(file, {{"header", header}, {"pid", shim}});
}

std::optional<SpooledRun> Spool::read(const std::string& run_id) const {
  // While the lock is held after the pidfd was opened, the pid was still the shim's.
  Fd shim = open_pidfd(read_lines(path(run_id)).value("pid", 0));
  if (!is_locked(path(run_id))) shim = {};
  Json lines = read_lines(path(run_id));
  if (!lines.contains("header")) {
    if (!lines.contains("waiting")) return std::nullopt;
    return SpooledRun{.header = lines["waiting"], .waits_until = lines.value("until", 0.0)};
  }
  SpooledRun run{.header = lines["header"], .command = lines.value("command", "")};
  if (lines.contains("result"))
    run.result = std::move(lines["result"]);
  else
    run.shim = std::move(shim);
  return run;
}

void Spool::remove(const std::string& run_id) const { unlink(path(run_id).c_str()); }

std::vector<std::string> Spool::run_ids() const {
  auto ids = list_folder(folder_);
  std::ranges::sort(ids);
  return ids;
}

}  // namespace tidemark
