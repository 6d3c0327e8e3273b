// The keys of a job, of `defaults` and of an entry of `watch`.
#include <unistd.h>

#include "config/sections.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

Result<std::string> read_name(const YamlNode& node) {
  std::string name = TRY(read_line(node));
  TRY(node.locate(check_job_name(name)));
  return name;
}

Result<std::string> read_zone(const YamlNode& node) {
  std::string zone = TRY(read_line(node));
  if (const auto probe = Schedule::parse("@reboot", zone); !probe)
    return node.error("{}", probe.error());
  return zone;
}

Result<Concurrency> read_concurrency(const YamlNode& node) {
  const std::string word = lower_case(TRY(read_line(node)));
  if (word == "allow") return Concurrency::allow;
  if (word == "forbid") return Concurrency::forbid;
  if (word == "replace") return Concurrency::replace;
  return node.error("unknown policy '{}'; use Allow, Forbid or Replace", node.text);
}

Result<OnMissed> read_on_missed(const YamlNode& node) {
  const std::string word = lower_case(TRY(read_line(node)));
  if (word == "skip") return OnMissed::skip;
  if (word == "run-once") return OnMissed::run_once;
  if (word == "run-all") return OnMissed::run_all;
  return node.error("unknown policy '{}'; use skip, run-once or run-all", node.text);
}

Status set_variable(Environment::Assignments& into, const std::string& name,
                    const YamlNode& value) {
  if (!is_variable_name(name))
    return value.error("'{}' is not a variable name; use letters, digits and '_'", name);
  into.add(name, TRY(read_text(value)));
  return {};
}

Status read_assignments(const YamlNode& node, Environment::Assignments& into) {
  if (node.is(YamlNode::Kind::map)) {
    for (const YamlNode& entry : node.children) TRY(set_variable(into, entry.key, entry));
    return {};
  }
  for (const YamlNode& item : items(&node)) {
    std::string name;
    const YamlNode* value = nullptr;
    TRY(read_fields(item, {{"key", name, read_line}, {"value", value}}));
    if (name.empty() || value == nullptr)
      return item.error("is incomplete; give both key and value");
    TRY(set_variable(into, name, *value));
  }
  return {};
}

Status read_monitoring(const YamlNode& node, Monitoring& monitoring) {
  if (!node.is(YamlNode::Kind::map)) return read_into(node, monitoring.enabled, read_bool);
  monitoring.enabled = true;
  return read_fields(node, {{"enabled", monitoring.enabled, read_bool},
                            {"interval", monitoring.interval, duration_from(0.1)},
                            {"history", monitoring.history, integer(0, 2000)}});
}

Result<std::string> read_statsd_prefix(const YamlNode& node) {
  std::string prefix = TRY(read_line(node));
  if (!is_word(prefix, "_-."))
    return node.error("'{}' is not a metric name; use letters, digits, '_', '-' and '.'", prefix);
  return prefix;
}

Status read_statsd(const YamlNode& node, StatsdSink& statsd) {
  return read_fields(node, {{"host", statsd.host, read_host},
                            {"port", statsd.port, integer(1, 65535)},
                            {"prefix", statsd.prefix, read_statsd_prefix}});
}

Result<double> read_multiplier(const YamlNode& node) {
  const auto number = to_number<double>(TRY(read_line(node)));
  if (number && *number >= 1 && *number <= 1000) return *number;
  return node.error("'{}' is not allowed; give a number from 1 to 1000", node.text);
}

Status read_on_failure(const YamlNode& node, JobConfig& job, const Sources& sources) {
  if (node.is(YamlNode::Kind::null)) {
    job.retry = {};
    job.on_failure = {};
  }
  return read_fields(node, {{"retry", job.retry, read_retry},
                            {"report", job.on_failure, read_reporters, sources}});
}

// Makes a reader that takes null for the empty string, so that a job can opt out of a default.
auto or_null(Result<std::string> (*reader)(const YamlNode&)) {
  return [reader](const YamlNode& node) {
    return node.is(YamlNode::Kind::null) ? std::string() : reader(node);
  };
}

Status apply_utc(const YamlNode& node, bool utc, std::string& zone) {
  if (node.find("timezone") == nullptr)
    zone = utc ? "UTC" : "";
  else if (utc && !equal_ignoring_case(zone, "UTC"))
    return node.find("utc")->error("contradicts timezone; keep one of them");
  return {};
}

Result<Schedule> read_schedule(const YamlNode& node, const std::string& zone) {
  const std::string text = TRY(read_text(node));
  const auto schedule = Schedule::parse(trim(text), zone);
  if (!schedule) return node.error("{}", schedule.error());
  return *schedule;
}

// Whoever can set a variable of root's job can run anything as root.
Status check_env_file(const JobConfig& job, const Sources& sources) {
  const bool as_root = job.user.empty() || job.user == "root" || job.user == "0";
  return as_root && !job.env_file.empty() ? sources.check_path(job.env_file) : Status();
}

Status read_budget(const YamlNode& node, WatchRules& rules) {
  if (node.is(YamlNode::Kind::null)) {
    rules.cpu_budget.reset();
    rules.memory_budget.reset();
  }
  return read_fields(node, {{"cpu", rules.cpu_budget, duration_from(0.001)},
                            {"memory", rules.memory_budget, size_between(64 * 1024)}});
}

Result<std::string> read_hidden_value(const YamlNode& node, const Sources& sources) {
  std::string secret = TRY(read_secret(node, sources));
  if (secret.size() < Redactor::kShortestSecret)
    return node.error("is too short to look for; the least is {} bytes", Redactor::kShortestSecret);
  return secret;
}

// The watchdog's rules, where its alerts go, and what is kept out of them.
std::vector<YamlField> watch_fields(JobConfig& job, const Sources& sources) {
  return rule_fields(job.watch) +
         std::vector<YamlField>{{"onAlert", job.on_alert, read_event, sources},
                                {"redact", job.redact, read_bool},
                                {"secrets", job.secrets, list_of(read_hidden_value), sources}};
}

// Takes a user's name or number.
Result<uid_t> read_owner(const YamlNode& node) {
  const std::string name = TRY(read_account(node));
  if (const auto number = to_number<uid_t>(name)) return *number;
  if (const auto uid = uid_of_account(name)) return *uid;
  return node.error("there is no user '{}'; give a name or a uid", name);
}

}  // namespace

Status read_environment(const YamlNode& node, Environment& environment) {
  auto assignments = std::make_shared<Environment::Assignments>();
  TRY(read_assignments(node, *assignments));
  environment.add(std::move(assignments));
  return {};
}

std::vector<YamlField> process_fields(JobDraft& draft) {
  JobConfig& job = draft.job;
  return {{"shell", draft.shell, read_line},
          {"environment", job.environment, read_environment},
          {"env_file", job.env_file, or_null(read_path)},
          {"workingDirectory", job.working_directory, or_null(read_path)},
          {"executionTimeout", job.execution_timeout, duration_from(0.001)},
          {"killTimeout", job.kill_timeout, duration_from(0)},
          {"maxMemory", job.max_memory, size_between(kMiB)},
          {"maxOutput", job.max_output, size_between(0, 16 * kMiB)},
          {"monitorResources", job.monitoring, read_monitoring},
          {"statsd", job.statsd, read_statsd}};
}

std::vector<YamlField> rule_fields(WatchRules& rules) {
  return {{"grace", rules.grace, duration_from(0)},
          {"failuresBeforeAlert", rules.failures_before_alert, integer(1, 1'000'000)},
          {"expect", rules.expect, line_up_to(1000)},
          {"stuckAfter", rules.stuck_after, duration_from(0.001)},
          {"maxDuration", rules.max_duration, duration_from(0.001)},
          {"minDuration", rules.min_duration, duration_from(0.001)},
          {"budget", rules, read_budget}};
}

Status read_retry(const YamlNode& node, RetryPolicy& retry) {
  if (node.is(YamlNode::Kind::null)) retry = {};
  return read_fields(node, {{"maximumRetries", retry.maximum_retries, integer(-1, 1'000'000)},
                            {"initialDelay", retry.initial_delay, duration_from(0)},
                            {"maximumDelay", retry.maximum_delay, duration_from(0)},
                            {"backoffMultiplier", retry.backoff_multiplier, read_multiplier}});
}

Status read_job_keys(const YamlNode& node, JobDraft& draft, const Sources& sources,
                     std::vector<YamlField> more) {
  JobConfig& job = draft.job;
  std::optional<bool> utc;
  std::vector<YamlField> own{{"name", job.name, read_name},
                             {"command", draft.command},
                             {"schedule", draft.schedule},
                             {"timezone", draft.zone, or_null(read_zone)},
                             {"utc", utc, read_bool},
                             {"enabled", job.enabled, read_bool},
                             {"user", job.user, or_null(read_account)},
                             {"group", job.group, or_null(read_account)},
                             {"jitter", job.jitter, duration_from(0)},
                             {"concurrencyPolicy", job.concurrency, read_concurrency},
                             {"onMissed", job.on_missed, read_on_missed},
                             {"onFailure", job, read_on_failure, sources},
                             {"onPermanentFailure", job.on_permanent_failure, read_event, sources},
                             {"onSuccess", job.on_success, read_event, sources}};
  TRY(read_fields(
      node, std::move(own) + process_fields(draft) + watch_fields(job, sources) + std::move(more)));
  return utc ? apply_utc(node, *utc, draft.zone) : Status();
}

Status read_defaults(const YamlNode& node, JobDraft& defaults, const Sources& sources) {
  if (const YamlNode* name = node.find("name"))
    return name->error("cannot have a default; give each job its own");
  return read_job_keys(node, defaults, sources);
}

Result<JobConfig> read_job(const YamlNode& node, JobDraft draft, const Sources& sources) {
  JobConfig& job = draft.job;
  TRY(read_job_keys(node, draft, sources, {{"resources", job.resources, read_amounts}}));
  if (job.name.empty()) return node.error("a job has no name; add 'name: ...'");
  if (draft.command == nullptr)
    return node.error("'{}' has no command; add 'command: ...'", job.name);
  job.command = TRY(read_command(*draft.command, draft.shell));
  return complete_job(node, std::move(draft), sources);
}

Result<WatchEntry> read_watch_entry(const YamlNode& node, JobDraft draft, const Sources& sources) {
  JobConfig& job = draft.job;
  job.jitter = {};
  uid_t owner = geteuid();
  std::optional<bool> utc;
  std::vector<YamlField> own{
      {"name", job.name, read_name}, {"owner", owner, read_owner},
      {"schedule", draft.schedule},  {"timezone", draft.zone, or_null(read_zone)},
      {"utc", utc, read_bool},       {"enabled", job.enabled, read_bool}};
  TRY(read_fields(node, std::move(own) + watch_fields(job, sources)));
  if (utc) TRY(apply_utc(node, *utc, draft.zone));
  if (job.name.empty()) return node.error("an entry has no name; add 'name: ...'");
  JobConfig complete = TRY(complete_job(node, std::move(draft), sources));
  return WatchEntry{owner, std::make_shared<const JobConfig>(std::move(complete))};
}

Result<JobConfig> complete_job(const YamlNode& node, JobDraft draft, const Sources& sources) {
  JobConfig& job = draft.job;
  if (draft.schedule != nullptr) job.schedule = TRY(read_schedule(*draft.schedule, draft.zone));
  TRY(node.locate(complete_reporting(job)));
  TRY(node.locate(check_env_file(job, sources)));
  return std::move(job);
}

Status complete_reporting(JobConfig& job) {
  if (job.statsd && job.statsd->host.empty())
    return fail("statsd.host is missing; add it to the job or to defaults");
  if (job.statsd && job.statsd->prefix.empty()) job.statsd->prefix = "tidemark." + job.name;
  TRY(check_complete(job.on_alert, "onAlert"));
  TRY(check_complete(job.on_failure, "onFailure"));
  TRY(check_complete(job.on_permanent_failure, "onPermanentFailure"));
  return check_complete(job.on_success, "onSuccess");
}

}  // namespace tidemark
