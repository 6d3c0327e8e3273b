#include "dag/state/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/json.h"
#include "config/text/lines.h"

namespace tidemark {
namespace {

// Tabs part the fields of a line, since no id holds one:
//   launched ID HANDLE | ended ID | succeeded ID FINGERPRINT RECORD | closed
constexpr std::string_view kJournalFile = "journal";
constexpr std::string_view kJournalFormat = "tidemark dag journal 1";
constexpr std::string_view kClosed = "\nclosed\n";

const std::string& folder_of(const TaskConfig& task) {
  static const std::string current = [] {
    std::error_code removed;
    return std::filesystem::current_path(removed).string();
  }();
  return task.options->working_directory.empty() ? current : task.options->working_directory;
}

// A digest of where a task runs, and of all in the DAG's file that decides what it does.
std::string fingerprint(const TaskConfig& task) {
  Digest digest = task_digest(task);
  digest.add(folder_of(task)).add(task.options->env_file);
  for (const auto& [name, value] : task.options->environment.variables())
    digest.add(name).add(value);
  for (const std::string& parent : task.depends_on) digest.add(parent);
  return std::to_string(digest.value());
}

}  // namespace

Result<Journal> Journal::open(StateFiles files, const Workload& workload) {
  Fd lock = TRY(files.lock(kJournalFile, StateFiles::IfLocked::refuse));
  return Journal(std::move(files), workload, std::move(lock));
}

bool Journal::was_closed() const {
  const auto file = files_.open(kJournalFile, O_RDONLY);
  std::array<char, kClosed.size()> end{};
  return file && lseek(file->get(), -std::ssize(end), SEEK_END) >= 0 &&
         read(file->get(), end.data(), end.size()) > 0 && std::ranges::equal(end, kClosed);
}

Result<Journal::Past> Journal::read_past(bool resuming, const Redactor& redactor) const {
  if (!resuming && was_closed()) return Past{.found = true};
  const std::string whole = TRY(files_.read(kJournalFile));
  std::string_view text = whole;
  TRY(files_.take_format_line(kJournalFile, text, kJournalFormat));
  Past past{.found = !whole.empty()};
  std::map<std::string, std::string_view> handles;
  std::map<TaskIndex, std::string_view> successes;
  while (auto line = take_whole_line(text)) {
    const auto event = take_until(*line, "\t");
    const std::string id(take_until(*line, "\t"));
    handles.erase(id);
    if (event == "launched") handles[id] = *line;
    const auto task = resuming && event == "succeeded" ? workload_->dag.find(id) : std::nullopt;
    if (task && take_until(*line, "\t") == fingerprint(workload_->config.tasks[*task]))
      successes[*task] = *line;
  }
  for (const auto& [id, handle] : handles) past.strays.emplace_back(handle);
  past.records = resumable(successes, redactor);
  return past;
}

// A task runs again if its record is damaged, or if one of its parents runs again.
TaskRecords Journal::resumable(const std::map<TaskIndex, std::string_view>& successes,
                               const Redactor& redactor) const {
  TaskRecords records;
  const auto is_kept = [&](TaskIndex task) { return records.contains(task); };
  for (const TaskIndex task : workload_->dag.topological_order()) {
    const auto text = successes.find(task);
    if (text == successes.end() || !std::ranges::all_of(workload_->dag.parents(task), is_kept))
      continue;
    auto record = from_json<RunRecord>(text->second);
    if (!record) continue;
    redact(*record, redactor);
    records[task].text = to_json(*record);
  }
  return records;
}

std::string Journal::success_line(TaskIndex task, const Encoded<RunRecord>& record) const {
  const TaskConfig& config = workload_->config.tasks[task];
  return fmt::format("succeeded\t{}\t{}\t{}\n", config.id, fingerprint(config), record.text);
}

Status Journal::begin(const TaskRecords& records) {
  std::string text = fmt::format("{}\n", kJournalFormat);
  for (const auto& [task, record] : records) text += success_line(task, record);
  TRY(files_.replace(kJournalFile, text));
  file_ = TRY(files_.open(kJournalFile, O_WRONLY | O_APPEND));
  return {};
}

Status Journal::discard(const StateFiles& files) { return files.remove(kJournalFile); }

// Nothing may follow a line that was written in part.
Status Journal::flush() {
  Status written = file_ ? write_all(file_.get(), unwritten_) : Status();
  if (!written) file_ = {};
  unwritten_.clear();
  return written;
}

void Journal::launched(TaskIndex task, std::string_view handle) {
  unwritten_ += fmt::format("launched\t{}\t{}\n", workload_->dag.id(task), handle);
}

void Journal::ended(TaskIndex task, Outcome outcome, const Encoded<RunRecord>& record) {
  unwritten_ += outcome == Outcome::success ? success_line(task, record)
                                            : fmt::format("ended\t{}\n", workload_->dag.id(task));
}

Status Journal::close() {
  unwritten_ += kClosed.substr(1);
  TRY(flush());
  return file_.close();
}

}  // namespace tidemark
