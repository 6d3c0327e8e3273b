#include "programs/service/watch_commands.h"

#include <unistd.h>

#include <filesystem>
#include "daemon/app/local_watch.h"
#include "daemon/watchdog/views.h"
#include "measure/measurement.h"
#include "protocol/daemon_link.h"
#include "store/damage.h"
#include "ui/cli/options.h"
#include "ui/cli/output.h"
#include "ui/text/table.h"

namespace tidemark {
namespace {

constexpr Seconds kPatienceWithWatchdog{30};
constexpr int kUndelivered = 1;
constexpr int kConditionOpen = 2;

void add_json_flag(CLI::App& app) {
  app.add_flag("--json")->description("Print what the HTTP API gives");
}

Status print_answer(const CLI::App& app, const Json& answer,
                    const std::function<std::string(TextStyle)>& text) {
  Destination output = TRY(Destination::open({}, STDOUT_FILENO));
  return output.write(app.count("--json") > 0 ? dump(answer) + '\n' : text(output.style()));
}

Result<Json> ask_watchdog(const Json& question,
                          const std::function<Result<Json>(Watchdog&)>& locally) {
  auto link = DaemonLink::open(daemon_socket());
  if (link) return link->ask_json(question, kPatienceWithWatchdog);
  // A daemon that is only down must not be taken for a host that has none.
  if (const auto runs = LocalRuns::find();
      !runs || access((runs->folder() + "/ledger.db").c_str(), F_OK) != 0)
    return fail("{}, and 'agent check' has not run here", link.error().message);
  LocalWatch local = TRY(LocalWatch::open());
  return locally(local.watchdog());
}

std::string show_open(const Json& open, TextStyle style) {
  if (open.empty()) return "No condition is open.\n";
  std::vector<TableRow> rows{{"JOB", "CONDITION", "SINCE", "SILENCED UNTIL", "DETAIL"}};
  for (const Json& condition : open)
    rows.push_back({word_cell(condition["job"]), word_cell(condition["condition"]),
                    time_cell(condition["since"]), time_cell(condition["silenced_until"]),
                    word_cell(condition["detail"])});
  const auto regressed = std::ranges::find_if(
      open, [](const Json& condition) { return condition.value("from_baseline", false); });
  if (regressed == open.end()) return table(rows, style);
  return fmt::format("{}If that is its new level: agent accept {}\n", table(rows, style),
                     printable(word_cell((*regressed)["job"])));
}

std::string show_alerts(const Json& alerts, TextStyle style) {
  if (alerts.empty()) return "";
  std::vector<TableRow> rows{{"ALERTED", "JOB", "ALERT", "WAITS FOR", "DETAIL"}};
  for (const Json& alert : alerts) {
    const std::vector<std::string> waiting = alert["undelivered"];
    rows.push_back({time_cell(alert["at"]), word_cell(alert["job"]), word_cell(alert["alert"]),
                    waiting.empty() ? "-" : join(waiting, ","), word_cell(alert["detail"])});
  }
  return '\n' + table(rows, style);
}

// Nothing if there is none.
Result<std::optional<Config>> config_to_check(const std::optional<std::string>& path) {
  if (path) return TRY(load_config(*path));
  const std::string chosen = environment("XDG_CONFIG_HOME");
  const std::string own = (chosen.starts_with('/') ? chosen : environment("HOME") + "/.config") +
                          "/tidemark/config.yaml";
  for (const std::string& usual : {own, std::string(kDefaultConfig)})
    if (access(usual.c_str(), F_OK) == 0) return TRY(load_config(usual));
  return std::nullopt;
}

void add_config_option(CLI::App& app, std::optional<std::string>& path) {
  app.add_option("-c,--config", path,
                 "What to watch with no daemon (~/.config/tidemark/config.yaml, or the daemon's)")
      ->type_name("FILE");
}

struct CheckResult {
  std::string what_was_done;
  Json alerts;
  bool all_delivered = true;
};

// Named runs go to a daemon where there is one, so the local ledger would find them all missed.
Result<CheckResult> check_with(DaemonLink& daemon) {
  if (const auto runs = LocalRuns::find())
    runs->hand_over(daemon_socket(), LocalRuns::kMostWaiting);
  TRY(daemon.ask({{"ask", "check"}}, kPatienceWithWatchdog));
  return CheckResult{"The daemon does the checking, by its own configuration.",
                     TRY(daemon.ask_json({{"ask", "alerts"}}, kPatienceWithWatchdog))};
}

Result<CheckResult> check_locally(const std::optional<std::string>& config_path,
                                  const LocalWatch::Change& change = {}) {
  std::optional<Config> config = TRY(config_to_check(config_path));
  LocalWatch local = TRY(LocalWatch::open());
  auto checked = TRY(std::move(local).check(std::move(config), change));
  if (checked.undelivered > 0)
    complain(counted(checked.undelivered, "alert was", "alerts were") +
             " not delivered; the next check tries again");
  return CheckResult{fmt::format("Checked {}, with {}.", counted(checked.jobs, "job", "jobs"),
                                 counted(checked.runs, "new run", "new runs")),
                     std::move(checked.alerts), checked.undelivered == 0};
}

// What was lost may have been a condition, and with no daemon there is no metric to say so.
bool warn_of_lost_history() {
  const auto runs = LocalRuns::find();
  if (!runs) return false;
  const std::string folder = damaged_folder(runs->folder());
  if (std::error_code missing; std::filesystem::is_empty(folder, missing) || missing) return false;
  complain(fmt::format("history was lost; once you have seen what is in {}, delete it", folder));
  return true;
}

// With no daemon, the run to accept may not have been taken in yet, and its recovery must be sent.
Result<Json> accept_level(const Json& question, const std::optional<std::string>& config_path) {
  if (auto daemon = DaemonLink::open(daemon_socket()))
    return daemon->ask_json(question, kPatienceWithWatchdog);
  Result<Json> answer;
  TRY(check_locally(config_path, [&](Watchdog& watchdog) {
    answer = answer_change(watchdog, question.value("owner", geteuid()), question);
  }));
  return answer;
}

std::string state_after(const std::string& verb, const Json& answer) {
  if (verb == "forget") return "forgotten";
  if (verb == "accept")
    return answer["accepted"].empty() ? "at its usual level"
                                      : "judged by its new level from now on";
  const Json& until = answer["silenced_until"];
  return until.is_null() ? "not silenced" : "silenced until " + time_cell(until);
}

}  // namespace

Result<int> check_command(std::span<char*> arguments) {
  CLI::App app("Check the watched jobs once, and deliver their alerts", "agent check");
  add_json_flag(app);
  std::optional<std::string> config_path;
  bool quiet = false;
  bool strict = false;
  add_config_option(app, config_path);
  app.add_flag("-q,--quiet", quiet, "Print only errors");
  app.add_flag("--strict", strict, "Exit with 2 while a condition is open and not silenced");
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;

  auto daemon = DaemonLink::open(daemon_socket());
  const CheckResult result = TRY(daemon ? check_with(*daemon) : check_locally(config_path));
  const Json& open = result.alerts["open"];
  if (!quiet)
    TRY(print_answer(app, result.alerts, [&](TextStyle style) {
      return result.what_was_done + '\n' + show_open(open, style);
    }));
  if (!result.all_delivered) return kUndelivered;
  if (strict && !daemon && warn_of_lost_history()) return kConditionOpen;
  const auto is_heard = [](const Json& condition) { return condition["silenced_until"].is_null(); };
  return strict && std::ranges::any_of(open.get_ref<const Json::array_t&>(), is_heard)
             ? kConditionOpen
             : 0;
}

Result<int> alerts_command(std::span<char*> arguments) {
  CLI::App app("List the open conditions and the latest alerts", "agent alerts");
  add_json_flag(app);
  AlertFilter filter{.limit = 20};
  app.add_option("job", filter.job, "Only this job's")->type_name("");
  add_parsed(app, "-n,--limit", "N", filter.limit, number_within(1, 1000), "How many alerts (20)");
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;

  Json question{{"ask", "alerts"}, {"limit", filter.limit}};
  if (filter.job) question["job"] = *filter.job;
  const Json answer = TRY(ask_watchdog(question, [&](Watchdog& watchdog) {
    return describe_alerts(watchdog, filter).map(&JsonText::parsed);
  }));
  TRY(print_answer(app, answer, [&](TextStyle style) {
    return show_open(answer["open"], style) + show_alerts(answer["alerts"], style);
  }));
  return 0;
}

Result<int> change_command(std::span<char*> arguments) {
  const std::string verb = arguments[0];
  Json question{{"ask", verb}};
  const std::map<std::string, std::string> purposes{
      {"silence", "Hold back a job's alerts"},
      {"unsilence", "End a silence"},
      {"accept", "Take a job's regression as its new level"},
      {"forget", "Delete a named job with its history"}};
  CLI::App app(purposes.at(verb), "agent " + verb);
  add_json_flag(app);
  const auto add = [&](const char* flag, const char* key, const char* type, const char* help) {
    const auto store = [&question, key](const std::string& text) { question[key] = text; };
    return app.add_option_function<std::string>(flag, store, help)->type_name(type);
  };
  add("job", "job", "", "The job's name")->required();
  if (verb == "silence") {
    add("--for", "for", "DURATION", "For this long");
    add("--until", "until", "TIME", "Until this time, such as 2027-01-31T08:00");
  }
  std::optional<std::string> config_path;
  if (verb == "accept") add_config_option(app, config_path);
  app.add_option_function<uid_t>(
         "--owner", [&](uid_t owner) { question["owner"] = owner; },
         "For root: the uid whose job it is")
      ->type_name("UID");
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;

  const auto change_locally = [&](Watchdog& watchdog) {
    const auto changed = answer_change(watchdog, question.value("owner", geteuid()), question);
    return watchdog.commit().and_then([&] { return Result<Json>(changed); });
  };
  const Json answer = TRY(verb == "accept" ? accept_level(question, config_path)
                                           : ask_watchdog(question, change_locally));
  TRY(print_answer(app, answer, [&](TextStyle /*style*/) {
    return fmt::format("{} is {}.\n", printable(word_cell(answer["name"])),
                       state_after(verb, answer));
  }));
  return 0;
}

}  // namespace tidemark
