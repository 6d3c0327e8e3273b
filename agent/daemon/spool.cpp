#include "daemon/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "daemon/state_folder.h"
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

bool is_locked(const std::string& path) {
  const auto file = open_file(path, O_RDONLY);
  return file && flock(file->get(), LOCK_SH | LOCK_NB) != 0;
}

}  // namespace

Result<Fd> Spool::create(const std::string& run_id) const {
  Fd file = TRY(open_file(folder_ + '/' + run_id, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600));
  flock(file.get(), LOCK_EX);
  return file;
}

Status Spool::begin(const Fd& file, const Json& header) {
  return write_all(file.get(), '\n' + dump({{"header", header}}) + '\n');
}

std::optional<SpooledRun> Spool::read(const std::string& run_id) const {
  const std::string path = folder_ + '/' + run_id;
  Fd shim;
  // While the lock is held after the pidfd was opened, the pid was still the shim's.
  soon([&] {
    const pid_t pid = read_lines(path).value("pid", 0);
    shim = open_pidfd(pid);
    if (is_locked(path)) return pid != 0;
    shim = {};
    return true;
  });
  Json lines = read_lines(path);
  if (!lines.contains("header")) return std::nullopt;
  if (lines.contains("result")) return SpooledRun{lines["header"], std::move(lines["result"])};
  return SpooledRun{.header = lines["header"], .shim = std::move(shim)};
}

void Spool::remove(const std::string& run_id) const { unlink((folder_ + '/' + run_id).c_str()); }

std::vector<std::string> Spool::run_ids() const {
  auto ids = list_folder(folder_);
  std::ranges::sort(ids);
  return ids;
}

}  // namespace tidemark
