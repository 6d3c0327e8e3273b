// The daemon's configuration, validated and with every default applied.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/redactor.h"
#include "base/result.h"
#include "base/text.h"
#include "config/text/environment.h"
#include "model/report.h"
#include "tidemark/resources.h"
#include "tidemark/schedule.h"
#include "tidemark/types.h"
#include "tidemark/watch_rules.h"

namespace tidemark {

struct ShellReport {
  Arguments command;
  Seconds timeout{60};
};

struct Reporters {
  std::optional<ShellReport> shell;
  std::optional<WebhookReport> webhook;
  std::optional<MailReport> mail;
};

struct RetryPolicy {
  int maximum_retries = 0;  // -1 for no limit.
  Seconds initial_delay{1};
  Seconds maximum_delay{300};
  double backoff_multiplier = 2;

  // The wait before the next attempt. Empty when the retries are used up.
  [[nodiscard]] std::optional<Seconds> delay_after(int failures) const;
};
JSON_FIELDS(RetryPolicy, maximum_retries, initial_delay, maximum_delay, backoff_multiplier)

struct Monitoring {
  bool enabled = true;
  Seconds interval{1};
  std::size_t history = 240;
};
JSON_FIELDS(Monitoring, enabled, interval, history)

enum class Concurrency : std::uint8_t { allow, forbid, replace };
enum class OnMissed : std::uint8_t { skip, run_once, run_all };

// The settings that a job and a DAG's task both have.
struct ProcessOptions {
  // These override PATH, HOME, USER, LOGNAME, SHELL and env_file, which is read at each start.
  Environment environment;
  std::string env_file;           // Paths are absolute, or empty when they are not given.
  std::string working_directory;  // Empty for the user's home.
  std::optional<Seconds> execution_timeout;
  Seconds kill_timeout{30};
  std::optional<Bytes> max_memory;
  Bytes max_output = 64 * 1024;  // How much of each stream is kept.
  Monitoring monitoring;
  RetryPolicy retry;
  std::optional<StatsdSink> statsd;
};
// encode_dag() sends the environment apart, since tasks share its layers.
JSON_FIELDS(ProcessOptions, env_file, working_directory, execution_timeout, kill_timeout,
            max_memory, max_output, monitoring, retry, statsd)

struct JobConfig : ProcessOptions {
  std::string name;  // Unique in the configuration, and stable while the job's own line is.
  Arguments command;
  std::string input;                 // For its stdin: what follows % in a crontab.
  std::optional<Schedule> schedule;  // Without one it runs only when started.
  bool enabled = true;
  Seconds jitter{};
  Concurrency concurrency = Concurrency::allow;
  OnMissed on_missed = OnMissed::skip;

  std::string user;  // Empty for the daemon's.
  std::string group;
  bool has_pam_session = false;  // Whether it gets the variables and limits that cron would give.
  Amounts resources;             // What a run takes from the pool.

  Reporters on_failure;
  Reporters on_permanent_failure;
  Reporters on_success;
  // A crontab job's output is mailed to this address: MAILTO, or else the job's user.
  std::string mail_output_to;

  WatchRules watch;
  Reporters on_alert;
  bool redact = true;
  std::vector<std::string> secrets;         // Redacted, besides what looks like a secret.
  std::vector<std::string> task_env_files;  // A DAG's tasks may have more secrets in these files.

  // Hides `secrets` and the secrets in `environment`. It does not read the env files.
  [[nodiscard]] Redactor redactor() const;
  // The wait after a failed attempt. Empty if the daemon does not try again.
  [[nodiscard]] std::optional<Seconds> retry_delay(int attempt, bool paused) const {
    return enabled && !paused ? retry.delay_after(attempt) : std::nullopt;
  }
  // Null for an event that has no reporters to configure.
  [[nodiscard]] const Reporters* reporters_for(ReportEvent event) const;
};

// A job that something else runs, through `agent run --name`. It has no command.
struct WatchEntry {
  uid_t owner = 0;
  std::shared_ptr<const JobConfig> job;
};

struct TlsFiles {
  std::string certificate;
  std::string key;
};

struct WebConfig {
  std::vector<std::string> listen{"127.0.0.1:9745"};  // An empty list turns HTTP off.
  std::optional<std::string> auth_token;              // Generated when absent.
  std::vector<std::string> read_only_tokens;
  // Tokens by name. Each can only report for that app, or post that host's or pool's report.
  std::map<std::string, std::string> app_tokens;
  std::map<std::string, std::string> reporter_tokens;
  std::vector<std::string> allowed_hosts;  // Besides IP addresses, localhost and the host's name.
  std::optional<TlsFiles> tls;
  bool node_history = true;
  Seconds node_history_interval{5};
  std::size_t node_history_points = 720;
  bool export_user_jobs = false;  // Whether other users' jobs reach /metrics.
};

// What one unprivileged user may take.
struct UserQuota {
  std::size_t live_runs = 64;
  std::size_t jobs = 100;
  Bytes ledger = 256 * 1024 * 1024;
  Amounts pool;  // The most held at once. A resource that is not named has no limit.
};

struct DagConfig;    // In dag.h.
struct FleetConfig;  // In fleet_section.h.

struct Config {
  std::string socket = "/run/tidemark/agent.sock";
  std::string state_path = "/var/lib/tidemark";
  std::size_t max_runs_per_job = 1000;
  Seconds retention = std::chrono::days(30);
  Seconds check_every{60};
  WebConfig web;
  UserQuota quota;
  std::vector<std::shared_ptr<const JobConfig>> jobs;
  std::vector<WatchEntry> watched;
  // Present if the host's cron is watched. It lists the jobs that have rules of their own.
  std::optional<std::vector<WatchEntry>> host_cron;
  // The main file's `defaults`, which apply to the jobs that have no entry.
  std::shared_ptr<const JobConfig> defaults = std::make_shared<const JobConfig>();
  Amounts pool;  // It always has cpu_slots and memory_mb.
  std::vector<std::shared_ptr<const DagConfig>> dags;
  std::shared_ptr<const FleetConfig> fleet;  // Null unless the main file is YAML.
  std::vector<std::string> warnings;
};

inline constexpr const char* kDefaultConfig = "/etc/tidemark/config.yaml";

// With `enforce`, root refuses a file that other users can write or replace. `ignore` is for
// callers that run nothing from the file as the daemon, such as `agent config check`.
enum class Permissions : std::uint8_t { enforce, ignore };

// Reads YAML or a crontab, with all that it includes. An error is "FILE:LINE: what; the likely
// fix".
Result<Config> load_config(const std::string& path, Permissions permissions = Permissions::enforce);

}  // namespace tidemark
