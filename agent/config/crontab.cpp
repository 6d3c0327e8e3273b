#include "config/crontab.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "config/text/lines.h"
#include "config/text/words.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

// Each job has a copy of SHELL, HOME and MAILTO, so they are held to cron's own limit on a line.
constexpr std::size_t kLongestSetting = 1000;

// A line either sets a variable or is a job.
struct CrontabLine {
  Place place;
  std::string_view variable;
  std::string schedule;
  std::string_view rest;  // The variable's value, or all that follows the schedule.
};

struct CommandAndInput {
  std::string command;
  std::string input;
};

// Removes the first word from `text`, with the blanks after it.
std::string_view take_word(std::string_view& text) {
  const auto word = take_until(text, kWhitespace);
  text = trim(text);
  return word;
}

std::string_view unquote(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() &&
                      (text.front() == '"' || text.front() == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

CrontabLine split_line(std::string_view text, const Place& place) {
  if (const auto equals = text.find('='); equals != std::string_view::npos)
    if (const auto name = unquote(trim(text.substr(0, equals))); is_variable_name(name))
      return {.place = place, .variable = name, .rest = unquote(trim(text.substr(equals + 1)))};
  const int fields = text.starts_with('@') ? 1 : 5;
  std::string schedule(take_word(text));
  for (int field = 1; field < fields; ++field) schedule.append(" ").append(take_word(text));
  return {.place = place, .schedule = std::move(schedule), .rest = text};
}

// Leaves out comments and blank lines. The result refers to `text` and `path`.
std::vector<CrontabLine> split_crontab(std::string_view text, std::string_view path) {
  std::vector<CrontabLine> lines;
  for (Place place{path}; !text.empty(); ++place.line)
    if (const auto line = trim(take_until(text, "\n")); !line.empty() && !line.starts_with('#'))
      lines.push_back(split_line(line, place));
  return lines;
}

// The first % that is not escaped ends the command, and each one after it is a newline.
CommandAndInput split_at_percent(std::string_view text) {
  CommandAndInput parts;
  std::string* part = &parts.command;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) {
      const char escaped = text[++i];
      if (escaped != '%' && (escaped != '\\' || part == &parts.input)) *part += '\\';
      *part += escaped;
    } else if (text[i] != '%') {
      *part += text[i];
    } else if (std::exchange(part, &parts.input) == &parts.input) {
      *part += '\n';
    }
  }
  if (!parts.input.empty() && !parts.input.ends_with('\n')) parts.input += '\n';
  return parts;
}

// Gives root's uid if there is no such user.
uid_t uid_of(const std::string& user) {
  return uid_of_account(user).value_or(to_number<uid_t>(user).value_or(0));
}

// "backup /srv" may be a user and a command, or a command and its argument. Only a file in which
// every line starts with a user, and root among them, surely has the column.
Result<bool> detect_user_column(const std::vector<CrontabLine>& lines) {
  std::map<std::string, Place> first_words;
  for (const CrontabLine& line : lines) {
    auto rest = line.rest;
    const auto word = take_word(rest);
    const bool could_be_user = is_word(word, "_-.") && !rest.empty() && !rest.starts_with('-');
    if (line.variable.empty()) first_words.emplace(could_be_user ? word : "", line.place);
  }
  const auto is_user = [](const auto& word) {
    return !word.first.empty() && uid_of_account(word.first).has_value();
  };
  const auto user = std::ranges::find_if(first_words, is_user);
  if (user == first_words.end()) return false;
  if (first_words.contains("root") && std::ranges::all_of(first_words, is_user)) return true;
  return user->second.error(
      "'{}' may be a user or a command; list this file under crontabs with userColumn: true or "
      "false",
      user->first);
}

fs::path whole_path(const std::string& path) {
  std::error_code ignored;
  return fs::absolute(path, ignored).lexically_normal();
}

// Gives the file's name if it lies where some cron keeps a file for each user: Debian's, cronie's,
// SUSE's, BusyBox's or the BSDs'. A link may lead to that folder, or to the file.
std::optional<std::string> user_of_spool_file(const std::string& path) {
  constexpr std::array kSpools{"/spool/cron/crontabs", "/spool/cron", "/cron/tabs", "/etc/crontabs",
                               "/spool/crontabs"};
  std::error_code ignored;
  for (const fs::path& file : {whole_path(path), fs::canonical(path, ignored)})
    for (const char* spool : kSpools)
      if (file.parent_path().string().ends_with(spool)) return file.filename();
  return std::nullopt;
}

bool is_in_cron_d(const std::string& path) {
  return whole_path(path).parent_path().filename() == "cron.d";
}

// Gives the user who runs all the jobs, or "" when each line names its own.
Result<std::string> whose_crontab(const SourceFile& source, const CrontabForm& form,
                                  const std::vector<CrontabLine>& lines) {
  if (!form.user.empty()) return form.user;
  if (form.user_column.value_or(whole_path(source.path) == "/etc/crontab" ||
                                is_in_cron_d(source.path)))
    return "";
  if (const auto user = user_of_spool_file(source.path)) return *user;
  if (!form.user_column && TRY(detect_user_column(lines))) return "";
  return name_of_account(source.owner);
}

std::string slug(std::string text) {
  text.resize(std::min<std::size_t>(text.size(), 40));
  std::ranges::replace_if(text, [](char letter) { return !is_word({&letter, 1}, "_"); }, ' ');
  std::string joined;
  for (const auto word : split(text)) joined.append(word) += '-';
  return joined;
}

// The first program that is more than a preamble such as "cd /srv &&" or "test -x ... ||".
std::string main_program(std::string_view command) {
  static const auto preambles = split("cd test [ command . source sleep export set if");
  static const auto wrappers = split("nice env exec nohup time then sh bash python python3");
  for (const auto step : split(command, ";&|(){}"))
    for (const auto word : split(step)) {
      std::string program = fs::path(word).filename();
      if (std::ranges::count(preambles, program) > 0) break;
      const bool is_setting =
          word.starts_with('-') || word.find('=') != std::string_view::npos || to_number(word);
      if (!is_setting && std::ranges::count(wrappers, program) == 0) return program;
    }
  return "";
}

// FNV-1a. Names are kept in the ledger, so this must never change, as std::hash may.
std::uint32_t stable_hash(std::string_view text) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 16777619;
  return hash;
}

// The name comes from the job's own line, so that it outlasts edits to other lines.
std::string crontab_job_name(const std::string& path, const JobConfig& job) {
  const std::string& command = job.command.back();
  const auto identity =
      fmt::format("{}\n{}\n{}\n{}", job.schedule->text(), job.user, command, job.input);
  return fmt::format("{}{}{:08x}", slug(fs::path(path).stem()), slug(main_program(command)),
                     stable_hash(identity));
}

Status check_variable(const CrontabLine& line, bool we_run_it) {
  const std::string_view name = line.variable;
  if ((name == "SHELL" || name == "HOME" || name == "MAILTO") && line.rest.size() > kLongestSetting)
    return line.place.error("{} is too long; the most is {} bytes", name, kLongestSetting);
  if (!we_run_it) return {};
  if (name == "CRON_TZ")
    if (const auto probe = Schedule::parse("@reboot", line.rest); !probe)
      return line.place.error("CRON_TZ: {}", probe.error());
  if (name == "MAILTO" && (line.rest.starts_with('-') || has_control_characters(line.rest)))
    return line.place.error(
        "MAILTO is not an address; write it like ops@example.com, or \"\" for no mail");
  if (name == "SHELL" && line.rest.empty())
    return line.place.error("SHELL is empty; name a shell, or remove the line");
  return {};
}

// The variables that the lines so far have set.
class CrontabVariables {
 public:
  CrontabVariables() {
    set("PATH", "/usr/bin:/bin");
    set("SHELL", "/bin/sh");
  }

  void set(std::string_view name, std::string_view value) {
    if (name == "LOGNAME") return;  // Cron lets no crontab change it.
    latest_[name] = value;
    assignments_->add(std::string(name), std::string(value));
  }
  [[nodiscard]] std::string value_or(std::string_view name, std::string_view otherwise) const {
    const auto found = latest_.find(name);
    return std::string(found != latest_.end() ? found->second : otherwise);
  }
  [[nodiscard]] Environment environment() const {
    Environment environment;
    environment.add(assignments_);
    return environment;
  }

 private:
  std::map<std::string_view, std::string_view> latest_;  // They refer to the crontab's text.
  std::shared_ptr<Environment::Assignments> assignments_ =
      std::make_shared<Environment::Assignments>();
};

Result<JobConfig> read_job(const CrontabLine& line, const std::string& owner,
                           const CrontabVariables& variables, bool we_run_it, JobConfig job) {
  if (line.schedule.find_first_of("\"'") == 0)
    return line.place.error("a crontab's schedule has no quotes; remove them");
  const auto schedule =
      Schedule::parse(line.schedule, we_run_it ? variables.value_or("CRON_TZ", "") : "");
  if (!schedule) return line.place.error("{}", schedule.error());
  auto rest = line.rest;
  job.user = owner.empty() ? take_word(rest) : owner;
  auto [command, input] = split_at_percent(rest);
  if (command.empty())
    return line.place.error("there is no command; write the schedule, {}then the command",
                            owner.empty() ? "the user, " : "");
  if (line.rest.starts_with('*') || line.rest.starts_with('?'))
    return line.place.error("a crontab has five time fields; remove one, or use YAML for seconds");
  if (owner.empty() && (!is_word(job.user, "_-.@$") || job.user.starts_with('-')))
    return line.place.error("'{}' is not a user; this crontab needs one before the command",
                            job.user);
  job.schedule = *schedule;
  job.command = {variables.value_or("SHELL", ""), "-c", std::move(command)};
  job.input = std::move(input);
  job.environment = variables.environment();
  job.has_pam_session = true;
  job.env_file.clear();
  job.group.clear();
  job.working_directory = variables.value_or("HOME", "");
  if (we_run_it && !job.working_directory.empty() && !job.working_directory.starts_with('/'))
    return line.place.error("HOME is not an absolute path; write it out, as cron expands nothing");
  job.mail_output_to = variables.value_or("MAILTO", job.user);
  return job;
}

}  // namespace

bool is_crontab(const SourceFile& source) {
  const auto extension = fs::path(source.path).extension();
  if (extension == ".yaml" || extension == ".yml" || extension == ".json") return false;
  const auto lines = split_crontab(source.text, source.path);
  if (lines.empty()) return false;
  const std::string& schedule = lines.front().schedule;
  return !lines.front().variable.empty() ||
         schedule.find_first_of("0123456789*@") == (schedule.find_first_of("\"'") == 0 ? 1 : 0);
}

bool is_ignored_by_cron(const std::string& path) {
  const std::string name = fs::path(path).filename();
  if (is_in_cron_d(path)) return !is_word(name, "_-");
  // `crontab -e` writes its drafts into the spool folder, under these names.
  return user_of_spool_file(path) &&
         (name.starts_with('.') || name.starts_with("tmp.") || name == "cron.update");
}

Result<std::vector<CrontabJob>> read_crontab(const SourceFile& source, const CrontabForm& form,
                                             const JobConfig& defaults, const Sources& sources) {
  const auto lines = split_crontab(source.text, source.path);
  const std::string owner = TRY(whose_crontab(source, form, lines));
  TRY(sources.check_owner(source, owner.empty() ? 0 : uid_of(owner)));
  CrontabVariables variables;
  std::map<std::string, int> uses;
  std::vector<CrontabJob> jobs;
  for (const CrontabLine& line : lines) {
    if (!line.variable.empty()) {
      TRY(check_variable(line, form.we_run_it));
      variables.set(line.variable, line.rest);
      continue;
    }
    auto read = read_job(line, owner, variables, form.we_run_it, defaults);
    if (!read && form.on_unreadable_line) {
      form.on_unreadable_line(read.error());
      continue;
    }
    JobConfig job = TRY(std::move(read));
    job.name = crontab_job_name(source.path, job);
    if (const int use = ++uses[job.name]; use > 1) job.name += fmt::format("-{}", use);
    jobs.push_back({std::move(job), line.place.line});
  }
  return jobs;
}

}  // namespace tidemark
