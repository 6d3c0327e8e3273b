#include "daemon/app/daemon.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <future>

#include "base/log.h"
#include "base/text.h"
#include "daemon/app/features.h"
#include "daemon/app/readiness.h"
#include "daemon/jobs/dag_job.h"
#include "daemon/jobs/notifier.h"
#include "daemon/jobs/state_folder.h"
#include "daemon/queries/server.h"
#include "exec/signals.h"
#include "ui/cli/options.h"

namespace tidemark {
namespace {

// The default file may be missing, but only until it has been read once.
Result<Config> read_config(std::optional<std::string>& path) {
  if (!path && access(kDefaultConfig, F_OK) != 0) return Config();
  Config config = TRY(load_config(path.value_or(kDefaultConfig)));
  if (!path) path = kDefaultConfig;
  return config;
}

std::map<JobKey, JobState> remembered_states(const Ledger& ledger) {
  std::map<JobKey, JobState> states;
  for (const auto& [key, history] : ledger.jobs())
    if (is_started_by_us(key.origin)) states[key] = history.state;
  return states;
}

bool needs_restart(const Config& old, const Config& fresh) {
  const auto fixed = [](const Config& config) {
    const WebConfig& web = config.web;
    return std::tuple(std::filesystem::absolute(config.socket), config.state_path, web.listen,
                      web.auth_token, web.read_only_tokens, web.app_tokens, web.reporter_tokens,
                      web.allowed_hosts, web.tls.has_value(), web.node_history);
  };
  return fixed(old) != fixed(fresh);
}

// Or the jobs that it has just started would keep it from starting the rest. They do not inherit
// this.
void hurry_this_thread() {
  const sched_param unused{};
  if (getpriority(PRIO_PROCESS, 0) == 0 && sched_getscheduler(0) == SCHED_OTHER &&
      sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &unused) == 0)
    setpriority(PRIO_PROCESS, 0, -10);
}

// All that can keep the daemon from starting, got before anything runs.
struct Premises {
  std::optional<std::string> config_path;
  Config config;
  SignalInbox signals;
  StateFolder state;
  Watchdog watchdog;
  Jobs::Memory memory;
  std::string agent;
  Gateway::Setup gateway;
  Fd listener;

  static Result<Premises> get(std::optional<std::string> config_path) {
    Config config = TRY(read_config(config_path));
    config.socket = std::filesystem::absolute(config.socket);
    SignalInbox signals = TRY(SignalInbox::open());
    if (!open_pidfd(getpid())) return fail("the daemon needs pidfds, so Linux 5.3 or later");
    StateFolder state = TRY(StateFolder::claim(config.state_path));
    Ledger ledger = TRY(Ledger::open(state.ledger()));
    Fd clock = TRY(open_file(state.clock(), O_RDWR | O_CREAT, 0600));
    Jobs::Memory memory{remembered_states(ledger), std::move(clock)};
    Watchdog watchdog = TRY(Watchdog::open(std::move(ledger)));
    std::string agent = TRY(find_program("agent"));
    const std::string token = config.web.auth_token ? *config.web.auth_token : TRY(state.token());
    Gateway::Setup gateway = TRY(Gateway::Setup::prepare(config.web, token));
    Fd listener = TRY(Server::listen_at(config.socket));
    return Premises{std::move(config_path), std::move(config),   std::move(signals),
                    std::move(state),       std::move(watchdog), std::move(memory),
                    std::move(agent),       std::move(gateway),  std::move(listener)};
  }
};

// Wires the parts together.
class Daemon {
 public:
  explicit Daemon(Premises& premises)
      : premises_(premises),
        archive_(loop_, std::move(premises.watchdog)),
        runs_(loop_, archive_, premises.state, premises.agent, premises.config.socket,
              std::bind_front(&Daemon::run_ended, this)),
        jobs_(loop_, archive_, runs_, std::move(premises.memory),
              [this](const JobConfig& job) { reporting_.run_started(job); }),
        queries_(archive_, jobs_, runs_, features_, std::bind_front(&Daemon::health, this)),
        server_(loop_, std::move(premises.listener), measuring_, runs_, queries_),
        gateway_(loop_, std::move(premises.gateway), std::bind_front(&Daemon::hear_gateway, this)) {
    features_ = open_features({loop_, archive_, measuring_, runs_, jobs_, gateway_, reporting_,
                               premises.state, premises.agent});
  }

  void run(bool after_boot) {
    const auto signals =
        loop_.when(premises_.signals.fd(), EventLoop::Ready::to_read, [this] { take_signals(); });
    apply(premises_.config);
    jobs_.resume(runs_.recover());
    reporting_.start();
    for (const auto& feature : features_) feature->start();
    if (after_boot) jobs_.start_reboot_jobs();
    log_info(fmt::format("running {}, at {}", counted(jobs_.all().size(), "job", "jobs"),
                         premises_.config.socket));
    announce_readiness();
    hurry_this_thread();
    loop_.run();
    jobs_.stop();
    for (const auto& feature : features_) feature->stop();
    archive_.close();
    unlink(premises_.config.socket.c_str());
  }

 private:
  [[nodiscard]] std::vector<Jobs::Entry> entries_of(const Config& config) const {
    std::vector<Jobs::Entry> entries(config.jobs.size());
    std::ranges::transform(config.jobs, entries.begin(),
                           [](const auto& job) { return Jobs::Entry{job}; });
    for (const auto& dag : config.dags)
      entries.push_back(
          {std::make_shared<JobConfig>(job_of_dag(*dag, premises_.agent, premises_.state)), dag});
    return entries;
  }

  void apply(const Config& config) {
    for (const std::string& warning : config.warnings) log_error(warning);
    archive_.tell([config](Watchdog& watchdog) { watchdog.configure(config); });
    runs_.configure(config);
    server_.set_quota(config.quota);
    queries_.set_export_user_jobs(config.web.export_user_jobs);
    for (const auto& feature : features_) feature->configure(config);
    jobs_.configure(entries_of(config));
    malloc_trim(0);  // Parsing takes many times what is kept.
  }

  // The file is read on another thread, so that a large one delays no job.
  void reload() {
    reload_again_ = reloading_.valid();
    if (reload_again_) return;
    reloading_ = std::async(std::launch::async, [this] {
      loop_.post([this, config = read_config(premises_.config_path)] { finish_reload(config); });
    });
  }

  void finish_reload(const Result<Config>& config) {
    reloading_.get();
    health_.last_reload_succeeded = config.has_value();
    if (config) {
      apply(*config);
      if (needs_restart(premises_.config, *config))
        log_error(
            "changes to socket, state.path and web, tokens too, take effect only at a restart");
      log_info("reloaded, with " + counted(config->jobs.size(), "job", "jobs"));
    } else {
      ++health_.failed_reloads;
      log_error("the old configuration stays: " + config.error().message);
    }
    if (reload_again_) reload();
  }

  void take_signals() {
    while (const auto signal = premises_.signals.take()) {
      if (signal->number == SIGHUP) reload();
      if (signal->number == SIGTERM || signal->number == SIGINT) loop_.stop();
    }
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      reporting_.child_ended(child, status);
      for (const auto& feature : features_) feature->child_ended(child, status);
    }
  }

  void run_ended(const RunHeader& header, const Json& record) {
    const bool failed = has_failed(record);
    if (failed)
      log_error(fmt::format("{}: run {} ended in {}", header.job.name, header.run_id,
                            record["outcome"].get<std::string>()));
    jobs_.run_ended(header, failed);
    if (const auto* job = jobs_.find(header.job.name)) reporting_.run_ended(*job->config, record);
    for (const auto& feature : features_) feature->run_ended(header, record);
  }

  void hear_gateway(const Json& message, const Respond& respond) {
    if (message.contains("ask"))
      queries_.answer({.uid = message.value("caller", geteuid())}, message, respond);
    else
      reporting_.hear_gateway(message);
  }

  [[nodiscard]] Health health() const {
    Health health = health_;
    health.has_ebpf = measuring_.has_ebpf();
    health.live_trees = measuring_.live_trees();
    health.inexact_runs = measuring_.inexact_runs();
    health.lost_events = measuring_.lost_events();
    health.ledger_write_errors = archive_.write_errors();
    health.unwritten_runs = archive_.unwritten_runs();
    health.damaged_files = list_folder(premises_.state.damaged()).size();
    health.failed_reports = reporting_.failures();
    return health;
  }

  Premises& premises_;
  Health health_{.started_at = unix_time(std::chrono::system_clock::now())};
  EventLoop loop_;
  Archive archive_;
  Measuring measuring_{loop_};
  Runs runs_;
  Jobs jobs_;
  Queries queries_;
  Server server_;
  Gateway gateway_;
  Reporting reporting_{archive_, runs_, gateway_, premises_.state.receipts()};
  Features features_;
  std::future<void> reloading_;
  bool reload_again_ = false;
};

}  // namespace

Result<int> daemon_command(std::span<char*> arguments) {
  std::optional<std::string> config_path;
  CLI::App app("Run scheduled jobs, and measure for users without root", "agent daemon");
  app.add_option("-c,--config", config_path,
                 "YAML or a crontab (/etc/tidemark/config.yaml, if there is one)")
      ->type_name("FILE");
  if (const auto status = TRY(parse_arguments(app, arguments))) return *status;

  closefrom(STDERR_FILENO + 1);  // Jobs would inherit them.
  Premises premises = TRY(Premises::get(config_path));
  const auto boot_id = read_file("/proc/sys/kernel/random/boot_id").value_or("");
  const bool after_boot = premises.watchdog.ledger().note_boot(boot_id).value_or(true);
  Daemon daemon(premises);
  daemon.run(after_boot);
  _exit(0);  // A destructor would close the trees that shims go on measuring.
}

}  // namespace tidemark
