#include "daemon/jobs/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "config/text/lines.h"
#include "exec/limits.h"
#include "model/json_field.h"
#include "store/damage.h"
#include "store/ledger/ledger.h"

namespace tidemark {
namespace {

struct SpoolFile {
  Json lines = Json::object();  // As one.
  std::string body;
  bool is_garbled = false;
};

bool is_header(const Json& header) {
  const auto is_text = [&](const char* key) { return json_field(header, key).is_string(); };
  const auto is_time = [&](const char* key) {
    return header.contains(key) && (is_text(key) || header[key].is_null());
  };
  return is_text("run_id") && is_text("job") && is_text("trigger") && is_time("scheduled_at") &&
         is_time("started_at") && json_field(header, "attempt").is_number_integer();
}

bool is_sound_entry(const std::string& key, const Json& value) {
  if (key == "header" || key == "waiting") return is_header(value);
  if (key == "result") return is_run_record(json_field(value, "record"));
  return key == "command" ? value.is_string() : value.is_number();
}

// A line that a full disk cut short, or that is damaged, is passed over.
SpoolFile read_lines(const std::string& path) {
  SpoolFile file;
  const std::string whole = read_file(path).value_or("");
  for (std::string_view text = whole; !text.empty();) {
    const std::string_view line = take_until(text, "\n");
    if (line.empty()) continue;
    const Json parsed = Json::parse(line, nullptr, false);
    bool is_sound = parsed.is_object();
    if (is_sound)
      for (const auto& [key, value] : parsed.items()) is_sound &= is_sound_entry(key, value);
    if (is_sound) file.lines.update(parsed);
    const std::size_t bytes = is_sound ? parsed.value("bytes", std::size_t{}) : 0;
    if (bytes > 0 && bytes <= text.size()) file.body = text.substr(0, bytes);
    file.is_garbled |= !is_sound || bytes > text.size();
    text.remove_prefix(std::min(bytes, text.size()));
  }
  return file;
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
  Fd shim = open_pidfd(read_lines(path(run_id)).lines.value("pid", 0));
  if (!is_locked(path(run_id))) shim = {};
  auto [lines, body, is_garbled] = read_lines(path(run_id));
  if (!lines.contains("header")) {
    // It may have begun, and so must not be taken for one that waits.
    if (is_garbled || lines.contains("result")) return SpooledRun{.is_garbled = true};
    if (!lines.contains("waiting")) return std::nullopt;
    return SpooledRun{.header = lines["waiting"], .waits_until = lines.value("until", 0.0)};
  }
  SpooledRun run{
      .header = lines["header"], .command = lines.value("command", ""), .is_garbled = is_garbled};
  // A shim that could not write all of its output still holds it.
  if (lines.contains("result") && !(is_garbled && shim)) {
    run.output = KeptOutput::of_message(lines["result"], std::move(body));
    run.record = std::move(lines["result"]["record"]);
  } else {
    run.shim = std::move(shim);
  }
  return run;
}

void Spool::set_aside(const std::string& run_id) const {
  tidemark::set_aside(path(run_id), std::filesystem::path(folder_).parent_path(),
                      fmt::format("the spool's file of run {} is garbled", run_id));
}

void Spool::remove(const std::string& run_id) const { unlink(path(run_id).c_str()); }

std::vector<std::string> Spool::run_ids() const {
  auto ids = list_folder(folder_);
  std::ranges::sort(ids);
  return ids;
}

}  // namespace tidemark
