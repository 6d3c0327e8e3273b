#include <algorithm>
#include <set>

#include "base/text.h"
#include "config/crontab.h"
#include "config/dag.h"
#include "config/text/environment.h"
#include "config/text/words.h"
#include "config/yaml/yaml.h"
#include "fuzz/targets.h"

namespace tidemark::fuzz {
namespace {

// These errors are printed as they are, and must say where the trouble is.
template <typename Value>
bool loaded(const Result<Value>& result, std::string_view path) {
  if (result) return true;
  const std::string& message = result.error().message;
  require(is_printable(message) && message.starts_with(path));
  const auto place = split(std::string_view(message).substr(path.size()), ":");
  require(place.size() >= 2 && to_number(place[0]) >= 1);
  return false;
}

std::string as_saved_on_windows(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : normalize_text(text, "").value_or("")) {
    if (letter == '\n') saved += '\r';
    saved += letter;
  }
  return saved;
}

// NOLINTNEXTLINE(misc-no-recursion): the YAML reader limits the depth.
bool names_other_folder(const YamlNode& node, bool is_read) {
  is_read = is_read || node.key == "include" || node.key == "crontabs" || node.key == "fromFile";
  if (is_read && node.text.find('/') != std::string::npos) return true;
  for (const YamlNode& child : node.children)  // NOLINT(readability-use-anyofallof): recursion.
    if (names_other_folder(child, is_read)) return true;
  return false;
}

// Such a file would have us read whatever is on this host.
bool reads_beyond_own_folder(std::string_view text) {
  const auto root = parse_yaml(normalize_text(text, "").value_or(""), "");
  return root && names_other_folder(*root, false);
}

void require_runnable(const JobConfig& job) {
  require(check_job_name(job.name).has_value() && !job.command.empty());
  for (const std::string& word : job.command) require(word.find('\0') == std::string::npos);
  for (const auto& [name, value] : job.environment.variables())
    require(is_variable_name(name) && value.find('\0') == std::string::npos);
  require(job.working_directory.empty() || job.working_directory.starts_with('/'));
  require(job.retry.delay_after(1'000'000).value_or(Seconds()) <= job.retry.maximum_delay);
}

void require_runnable(const std::vector<std::shared_ptr<const JobConfig>>& jobs) {
  std::set<std::string> names;
  for (const auto& job : jobs) {
    require_runnable(*job);
    require(names.insert(job->name).second);
  }
}

void require_intact_on_wire(const DagConfig& dag) {
  const std::string bytes = encode_dag(dag);
  require(encode_dag(decode_dag(bytes).value()) == bytes);
}

}  // namespace

void env_file(std::string_view input) {
  const auto variables = parse_env_file(input, "file");
  if (!loaded(variables, "file")) return;
  require(parse_env_file(as_saved_on_windows(input), "file").value() == *variables);
  std::string written;
  for (const auto& [name, value] : *variables) {
    written += name + "=\"";
    for (const char letter : value) {
      if (letter == '"' || letter == '\\') written += '\\';
      written += letter;
    }
    written += "\"\n";
  }
  require(parse_env_file(written, "file").value() == *variables);
}

void crontab(std::string_view input) {
  const auto text = normalize_text(input, "file");
  if (!loaded(text, "file")) return;
  const Sources sources(Permissions::ignore);
  for (const CrontabForm& form : {CrontabForm{}, {.user = "root"}, {.user_column = true}}) {
    const auto jobs = read_crontab({"file", *text}, form, {}, sources);
    if (!loaded(jobs, "file")) continue;
    // A job keeps its name, and so its history, when other lines come and go.
    const auto moved = read_crontab({"file", "# a\n\n" + *text}, form, {}, sources).value();
    require(moved.size() == jobs->size());
    std::set<std::string> names;
    for (std::size_t i = 0; i < moved.size(); ++i) {
      const auto& [job, line] = (*jobs)[i];
      require_runnable(job);
      require(names.insert(job.name).second);
      require(moved[i].job.name == job.name && moved[i].line == line + 2);
    }
  }
}

void config(std::string_view input) {
  if (reads_beyond_own_folder(input)) return;
  static const std::string included = write_own_file("more.yml", "jobs: [{name: m, command: m}]");
  const std::string path = write_own_file("main.yaml", input);
  const auto read = load_config(path, Permissions::ignore);
  // The place of an error may be in an included file.
  if (!read && read.error().message.starts_with(included)) return;
  if (!loaded(read, path)) return;
  require_runnable(read->jobs);
  for (const auto& dag : read->dags) require_intact_on_wire(*dag);
  write_own_file("main.yaml", as_saved_on_windows(input));
  require(load_config(path, Permissions::ignore).value().jobs.size() == read->jobs.size());
}

void dag_file(std::string_view input) {
  if (reads_beyond_own_folder(input)) return;
  const std::string path = write_own_file("dag.yaml", input);
  const auto dag = load_dag_file(path);
  if (!loaded(dag, path)) return;
  for (const TaskConfig& task : dag->tasks)
    require(!task.id.empty() && is_printable(task.id) && !task.command.empty());
  require_intact_on_wire(*dag);
  accepted(checked_graph(nodes_of(*dag), dag->pool));
}

}  // namespace tidemark::fuzz
