#include "store/spool.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "protocol/framing.h"
#include "store/state_folder.h"

namespace tidemark {
namespace {

struct SpoolFile {
  SpoolLine lines;  // The last of each field.
  std::string body;
  bool is_garbled = false;
};

// The first line of a named run's file in format 1. Its second line is the bare record.
struct NamedRunHead {
  std::string job;
  Moment started_at;
  std::string socket;
};
JSON_FIELDS(NamedRunHead, job, started_at, socket)

Result<SpoolLine> read_spool_line(const JsonDocument& line, const std::string& run_id) {
  if (line.root().member("outcome")) return SpoolLine{.result = RunResult{TRY(line.as<Run>())}};
  if (!line.root().member("job")) return line.as<SpoolLine>();
  const NamedRunHead head = TRY(line.as<NamedRunHead>());
  const RunHeader header{{run_id, "cli"}, head.job, Origin::cli, head.started_at};
  TRY(header.after_read());
  return SpoolLine{.header = header, .socket = head.socket};
}

bool take_spool_line(Message message, const std::string& run_id, SpoolFile& file) {
  auto line = read_spool_line(message.content, run_id);
  if (!line || !line->unknown.members.empty()) return false;
  const auto take = [&]<typename Field>(Omittable<Field> SpoolLine::* field) {
    if (*line.*field) file.lines.*field = std::move(*line.*field);
  };
  std::apply(
      [&](auto... field) { (take(field), ...); },
      std::tuple(&SpoolLine::waiting, &SpoolLine::until, &SpoolLine::header, &SpoolLine::socket,
                 &SpoolLine::pid, &SpoolLine::command, &SpoolLine::result));
  if (!message.body.empty()) file.body = std::move(message.body);
  return true;
}

// A line that a full disk cut short, or that is damaged, is passed over.
SpoolFile read_spool_file(const std::string& path, const std::string& run_id = "") {
  SpoolFile file;
  FrameReader reader;
  reader.append(read_file(path).value_or(""));
  const auto take_messages = [&] {
    for (auto message = reader.take(); !message || *message; message = reader.take())
      file.is_garbled |= !message || !take_spool_line(std::move(**message), run_id, file);
  };
  take_messages();
  if (auto cut = reader.take_without_body()) {
    take_spool_line(*std::move(cut), run_id, file);
    file.is_garbled = true;
  } else {
    reader.append("\n");  // The last line of a file may lack its end.
    take_messages();
  }
  return file;
}

bool is_locked(const std::string& path) {
  const auto file = open_file(path, O_RDONLY);
  return file && flock(file->get(), LOCK_EX | LOCK_NB) != 0;
}

}  // namespace

Result<Fd> Spool::open(const std::string& run_id) const {
  Fd file = TRY(open_file(path(run_id), O_WRONLY | O_CREAT | O_APPEND, 0600));
  flock(file.get(), LOCK_SH);  // Shared, since a dead daemon's shim may not have given up yet.
  return file;
}

// The message starts on a line of its own, whatever a full disk left of the one before.
Status Spool::add(const Fd& file, const SpoolLine& line, std::string_view body) {
  const Envelope envelope{.bytes = body.empty() ? std::nullopt : std::optional(body.size())};
  TRY(write_all(file.get(), '\n' + Frame::of(envelope, line).line));
  return write_all(file.get(), body);
}

bool Spool::names_shim(const Fd& file, pid_t shim) {
  return read_spool_file(path_of(file)).lines.pid == shim;
}

std::optional<SpooledRun> Spool::read(const std::string& run_id) const {
  // While the lock is held after the pidfd was opened, the pid was still the shim's.
  Fd shim = open_pidfd(read_spool_file(path(run_id), run_id).lines.pid.value_or(0));
  const bool locked = is_locked(path(run_id));
  if (!locked) shim = {};
  auto [lines, body, is_garbled] = read_spool_file(path(run_id), run_id);
  SpooledRun run{.header = lines.header,
                 .socket = lines.socket.value_or(""),
                 .command = lines.command.value_or(""),
                 .is_locked = locked,
                 .is_garbled = is_garbled || (lines.result && !lines.header)};
  // The run of a garbled file may have begun, and so must not be taken for a run that waits.
  if (!lines.header && run.is_garbled) return run;
  if (!lines.header) {
    if (!lines.waiting) return std::nullopt;
    run.header = lines.waiting;
    run.waits_until = lines.until.value_or(Moment());
  } else if (!lines.result || (is_garbled && shim)) {
    run.shim = std::move(shim);  // A shim that could not write all of its output still holds it.
  } else {
    const auto& old = lines.result->output;
    run.output = old ? KeptOutput(old->stdout_, old->stderr_, old->dropped_bytes)
                     : KeptOutput::unpack(std::move(body));
    run.record = std::move(lines.result->record);
  }
  return run;
}

bool Spool::has(const std::string& run_id) const { return access(path(run_id).c_str(), F_OK) == 0; }

std::vector<std::string> Spool::run_ids() const {
  auto ids = list_folder(folder_);
  std::ranges::sort(ids);
  return ids;
}

void Spool::remove(const std::string& run_id) const { unlink(path(run_id).c_str()); }

void Spool::set_aside(const std::string& run_id) const {
  tidemark::set_aside(path(run_id), state_folder_,
                      fmt::format("the spool's file of run {} is garbled", run_id));
}

}  // namespace tidemark
