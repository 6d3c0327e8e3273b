// `agent check`, `alerts`, `silence`, `unsilence`, `accept` and `forget`.
#include <unistd.h>

#include <filesystem>

#include "daemon/app/local_watch.h"
#include "daemon/watchdog/watchdog.h"
#include "programs/service/commands.h"
#include "protocol/daemon_link.h"
#include "store/state_folder.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

constexpr Seconds kPatienceWithWatchdog{30};
constexpr int kUndelivered = 1;
constexpr int kConditionOpen = 2;

void add_json_flag(CLI::App& app) {
  app.add_flag("--json")->description("Print what the HTTP API gives");
}

template <typename Answer, typename Show>
Status print_answer(const CLI::App& app, const Answer& answer, const Show& show) {
  Destination output = TRY(Destination::open({}, STDOUT_FILENO));
  return output.write(app.count("--json") > 0 ? to_json(answer) + '\n' : show(output.style()));
}

// Asks the daemon, or with none calls `locally` with the watchdog of the local ledger.
template <typename Request, typename Reply, typename Locally>
Result<Reply> ask_watchdog(const Operation<Request, Reply>& operation,
                           const std::type_identity_t<Request>& request, const Locally& locally) {
  auto link = DaemonLink::open(daemon_socket());
  if (link) return link->ask(operation, request, kPatienceWithWatchdog);
  // A daemon that is only down must not be taken for a host that has none.
  if (const auto runs = LocalRuns::find();
      !runs || access((runs->folder() + "/ledger.db").c_str(), F_OK) != 0)
    return fail("{}, and 'agent check' has not run here", link.error().message);
  const LocalWatch local = TRY(LocalWatch::open());
  Result<Reply> reply = locally(local.watchdog(), request);
  if constexpr (std::same_as<Reply, JobChange>) TRY(local.watchdog().store().commit());
  return reply;
}

std::string show_open(const std::vector<JobCondition>& open, TextStyle style) {
  if (open.empty()) return "No condition is open.\n";
  std::vector<TableRow> rows{{"JOB", "CONDITION", "SINCE", "SILENCED UNTIL", "DETAIL"}};
  for (const JobCondition& found : open)
    rows.push_back({found.job, name_of(found.condition), time_cell(found.since),
                    time_cell(found.silenced_until), found.detail});
  const auto regressed = std::ranges::find_if(open, &JobCondition::from_baseline);
  if (regressed == open.end()) return table(rows, style);
  return fmt::format("{}If that is its new level: agent accept {}\n", table(rows, style),
                     printable(regressed->job));
}

std::string show_alerts(const std::vector<Alert>& alerts, TextStyle style) {
  if (alerts.empty()) return "";
  std::vector<TableRow> rows{{"ALERTED", "JOB", "ALERT", "WAITS FOR", "DETAIL"}};
  for (const Alert& alert : alerts)
    rows.push_back({time_cell(alert.at), alert.job, alert.alert,
                    alert.undelivered.empty() ? "-" : join(alert.undelivered, ","), alert.detail});
  return '\n' + table(rows, style);
}

// Loads `path`, or else the user's configuration or the daemon's. Empty if neither exists.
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
  AlertList alerts;
  bool all_delivered = true;
};

// A running daemon gets the named runs, so a check of the local ledger would find them all missed.
Result<CheckResult> check_with(DaemonLink& daemon) {
  if (const auto runs = LocalRuns::find())
    runs->hand_over(daemon_socket(), LocalRuns::kMostWaiting);
  TRY(daemon.ask(op::check, {}, kPatienceWithWatchdog));
  return CheckResult{"The daemon does the checking, by its own configuration.",
                     TRY(daemon.ask(op::alerts, {}, kPatienceWithWatchdog))};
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

// Lost history may have held an open condition, and with no daemon no metric reports the loss.
bool warn_of_lost_history() {
  const auto runs = LocalRuns::find();
  if (!runs) return false;
  const std::string folder = damaged_folder(runs->folder());
  if (std::error_code missing; std::filesystem::is_empty(folder, missing) || missing) return false;
  complain(fmt::format("history was lost; once you have seen what is in {}, delete it", folder));
  return true;
}

// With no daemon this is a whole check, which reads the latest runs and sends the recovery alert.
Result<JobChange> accept_job(const JobQuery& query, const std::optional<std::string>& config_path) {
  if (auto daemon = DaemonLink::open(daemon_socket()))
    return daemon->ask(op::accept, query, kPatienceWithWatchdog);
  Result<JobChange> answer;
  TRY(check_locally(config_path,
                    [&](Watchdog& watchdog) { answer = accept_level(watchdog, query); }));
  return answer;
}

Result<JobChange> change_job(std::string_view verb, const SilenceRequest& request,
                             const std::optional<std::string>& config_path) {
  if (verb == "accept") return accept_job(request, config_path);
  if (verb == "silence") return ask_watchdog(op::silence, request, silence_job);
  if (verb == "unsilence") return ask_watchdog(op::unsilence, request, unsilence_job);
  return ask_watchdog(op::forget, request, forget_job);
}

std::string state_after(std::string_view verb, const JobChange& change) {
  if (verb == "forget") return "forgotten";
  if (verb == "accept")
    return change.accepted && !change.accepted->empty() ? "judged by its new level from now on"
                                                        : "at its usual level";
  const auto until = change.silenced_until.value_or(std::nullopt);
  return until ? "silenced until " + time_cell(until) : "not silenced";
}

// CLI11 reads into a std::optional, but not into a type that derives from it.
template <typename Value>
CLI::Option* add_omittable(CLI::App& app, const char* name, Omittable<Value>& target,
                           const char* type, const char* help) {
  return app.add_option(name, static_cast<std::optional<Value>&>(target), help)->type_name(type);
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
  const auto& open = result.alerts.open;
  if (!quiet)
    TRY(print_answer(app, result.alerts, [&](TextStyle style) {
      return result.what_was_done + '\n' + show_open(open, style);
    }));
  if (!result.all_delivered) return kUndelivered;
  if (strict && !daemon && warn_of_lost_history()) return kConditionOpen;
  const auto is_heard = [](const JobCondition& found) { return !found.silenced_until; };
  return strict && std::ranges::any_of(open, is_heard) ? kConditionOpen : 0;
}

Result<int> alerts_command(std::span<char*> arguments) {
  CLI::App app("List the open conditions and the latest alerts", "agent alerts");
  add_json_flag(app);
  AlertQuery query{.limit = 20};
  add_omittable(app, "job", query.job, "", "Only this job's");
  add_parsed(app, "-n,--limit", "N", query.limit, number_within(1, 1000), "How many alerts (20)");
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;

  const AlertList answer = TRY(ask_watchdog(op::alerts, query, list_alerts));
  TRY(print_answer(app, answer, [&](TextStyle style) {
    return show_open(answer.open, style) + show_alerts(answer.alerts, style);
  }));
  return 0;
}

Result<int> change_command(std::span<char*> arguments) {
  const std::string verb = arguments[0];
  const std::map<std::string, std::string> purposes{
      {"silence", "Hold back a job's alerts"},
      {"unsilence", "End a silence"},
      {"accept", "Take a job's regression as its new level"},
      {"forget", "Delete a named job with its history"}};
  CLI::App app(purposes.at(verb), "agent " + verb);
  add_json_flag(app);
  SilenceRequest request;
  app.add_option("job", request.job, "The job's name")->type_name("")->required();
  if (verb == "silence") {
    add_omittable(app, "--for", request.for_, "DURATION", "For this long");
    add_omittable(app, "--until", request.until, "TIME",
                  "Until this time, such as 2027-01-31T08:00");
  }
  std::optional<std::string> config_path;
  if (verb == "accept") add_config_option(app, config_path);
  add_omittable(app, "--owner", request.owner, "UID", "For root: the uid whose job it is");
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;

  const JobChange answer = TRY(change_job(verb, request, config_path));
  TRY(print_answer(app, answer, [&](TextStyle /*style*/) {
    return fmt::format("{} is {}.\n", printable(answer.name), state_after(verb, answer));
  }));
  return 0;
}

}  // namespace tidemark
