#include "daemon/app/daemon.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include <filesystem>
#include <future>

#include "base/log.h"
#include "daemon/admission/pool.h"
#include "daemon/bridge/bridge.h"
#include "daemon/fleet/fleet.h"
#include "daemon/host/host_cron.h"
#include "daemon/jobs/notifier.h"
#include "daemon/queries/queries.h"
#include "daemon/server.h"
#include "exec/signals.h"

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

// Ends the wait of `systemctl start`, by the protocol of sd_notify(3).
Status announce_readiness() {
  constexpr std::string_view kReady = "READY=1";
  const std::string path = environment("NOTIFY_SOCKET");
  if (path.empty()) return {};
  sockaddr_un address = TRY(socket_address(path));
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (sendto(sender.get(), kReady.data(), kReady.size(), 0, reinterpret_cast<sockaddr*>(&address),
             length) < 0)
    return fail_errno("cannot tell the service manager at {}", path);
  return {};
}

// Raises the loop's priority, so that the jobs which it has just started do not keep it from
// starting the rest. Jobs do not inherit the priority.
void raise_loop_priority() {
  const sched_param unused{};
  if (getpriority(PRIO_PROCESS, 0) == 0 && sched_getscheduler(0) == SCHED_OTHER &&
      sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &unused) == 0)
    setpriority(PRIO_PROCESS, 0, -10);
}

// The real clock of Jobs. Its alarm is a timerfd, which also tells when the wall clock is set.
class LoopClock final : public JobClock {
 public:
  explicit LoopClock(EventLoop& loop)
      : loop_(loop),
        wait_(loop.when(timer_.get(), EventLoop::Ready::to_read, [this] { ring(); })) {}

  [[nodiscard]] Moment now() const override { return wall_clock(); }
  EventLoop::Wait after(Seconds delay, EventLoop::Callback callback) override {
    return loop_.after(delay, std::move(callback));
  }

  void set_alarm(std::optional<WallTime> time, OnAlarm on_alarm) override {
    on_alarm_ = std::move(on_alarm);
    const itimerspec alarm{
        .it_value = {.tv_sec = time.value_or(WallTime()).time_since_epoch().count()}};
    timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &alarm, nullptr);
  }

 private:
  void ring() {
    std::uint64_t expirations = 0;
    const bool was_set =
        read(timer_.get(), &expirations, sizeof expirations) < 0 && errno == ECANCELED;
    OnAlarm{on_alarm_}(was_set);  // The handler is copied, since it sets the next alarm.
  }

  EventLoop& loop_;
  Fd timer_{timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK)};
  EventLoop::Wait wait_;
  OnAlarm on_alarm_;
};

// Keeps the jobs' states in the ledger, and the time of the last tick in `tick_file`.
class StoredMemory final : public JobMemory {
 public:
  StoredMemory(StoreThread& store, Fd tick_file)
      : store_(store), tick_file_(std::move(tick_file)) {}

  void save_state(const JobKey& job, const JobState& state) override {
    store_.tell([job, state](Watchdog& watchdog) { watchdog.store().set_state(job, state); });
  }

  // The file is overwritten in place, so that this works on a full disk too.
  void save_tick(WallTime time) override {
    const std::string text = fmt::format("{:20}\n", time.time_since_epoch().count());
    std::ignore = pwrite(tick_file_.get(), text.data(), text.size(), 0);
  }

  [[nodiscard]] std::optional<WallTime> last_tick() const override {
    const auto noted = to_number(trim(read_file(path_of(tick_file_)).value_or("")));
    return noted ? std::optional(WallTime(std::chrono::seconds(*noted))) : std::nullopt;
  }

  [[nodiscard]] bool is_failing() const override { return store_.unwritten_runs() > 0; }

 private:
  StoreThread& store_;
  Fd tick_file_;
};

// What the daemon cannot start without. All of it is acquired before anything runs.
struct Startup {
  std::optional<std::string> config_path;
  Config config;
  SignalInbox signals;
  StateFolder state;
  WatchedStore store;
  Fd tick_file;
  std::string agent;
  GatewayProcess::Setup gateway;
  Fd listener;

  static Result<Startup> get(std::optional<std::string> config_path) {
    Config config = TRY(read_config(config_path));
    config.socket = std::filesystem::absolute(config.socket);
    SignalInbox signals = TRY(SignalInbox::open());
    if (!open_pidfd(getpid())) return fail("the daemon needs pidfds, so Linux 5.3 or later");
    StateFolder state = TRY(StateFolder::claim(config.state_path));
    WatchedStore store = TRY(WatchedStore::open(state.ledger()));
    Fd tick_file = TRY(open_file(state.clock(), O_RDWR | O_CREAT, 0600));
    std::string agent = TRY(find_program("agent"));
    const std::string token = config.web.auth_token ? *config.web.auth_token : TRY(state.token());
    GatewayProcess::Setup gateway = TRY(GatewayProcess::Setup::prepare(config.web, token));
    Fd listener = TRY(Server::listen_at(config.socket));
    return Startup{std::move(config_path), std::move(config),  std::move(signals),
                   std::move(state),       std::move(store),   std::move(tick_file),
                   std::move(agent),       std::move(gateway), std::move(listener)};
  }
};

// Wires the parts together.
class Daemon {
 public:
  Daemon(Startup& startup, std::map<JobKey, JobState> states)
      : startup_(startup),
        runs_(loop_, store_, startup.state, shims_,
              {[this](const JobConfig& job) { notifier_.run_started(job); },
               std::bind_front(&Daemon::run_ended, this)}),
        jobs_(clock_, runs_, memory_, std::move(states)) {
    const Core core{loop_, router_, store_, measuring_, runs_, jobs_, gateway_, startup.state};
    for (const auto open :
         {open_run_connections, open_job_queries, open_watchdog_queries, open_live_workers,
          open_dag_documents, open_sign_in, open_bridge, open_host_cron})
      features_.push_back(open(core));
    features_.push_back(open_metrics(core, features_, [this] { return health(); }));
    auto fleet = std::make_unique<Fleet>(core);
    features_.push_back(open_pool(core, std::bind_front(&Fleet::note_local, fleet.get())));
    features_.push_back(std::move(fleet));
  }

  void run(bool after_boot) {
    const auto signals =
        loop_.when(startup_.signals.fd(), EventLoop::Ready::to_read, [this] { take_signals(); });
    apply(startup_.config);
    jobs_.resume(runs_.recover());
    notifier_.start();
    for (const auto& feature : features_) feature->start();
    if (after_boot) jobs_.start_reboot_jobs();
    log_info(fmt::format("running {}, at {}", counted(jobs_.all().size(), "job", "jobs"),
                         startup_.config.socket));
    if (const Status told = announce_readiness(); !told) log_error(told.error().message);
    raise_loop_priority();
    loop_.run();
    jobs_.stop();
    for (const auto& feature : features_) feature->stop();
    store_.close();
    unlink(startup_.config.socket.c_str());
  }

 private:
  [[nodiscard]] std::vector<Jobs::Entry> entries_of(const Config& config) const {
    std::vector<Jobs::Entry> entries;
    entries.reserve(config.jobs.size() + config.dags.size());
    for (const auto& job : config.jobs) entries.push_back({job});
    for (const auto& dag : config.dags)
      entries.push_back(Jobs::Entry::of_dag(dag, startup_.agent, startup_.state.learned()));
    return entries;
  }

  void apply(const Config& config) {
    for (const std::string& warning : config.warnings) log_error(warning);
    store_.tell([config](Watchdog& watchdog) {
      watchdog.store().configure(config);
      watchdog.configure(config);
    });
    runs_.configure(config);
    server_.set_quota(config.quota);

    for (const auto& feature : features_) feature->configure(config);
    jobs_.configure(entries_of(config));
    malloc_trim(0);  // Parsing takes many times what is kept.
  }

  // The file is read on another thread, so that a large one delays no job.
  void reload() {
    reload_again_ = reloading_.valid();
    if (reload_again_) return;
    reloading_ = std::async(std::launch::async, [this] {
      loop_.post([this, config = read_config(startup_.config_path)] { finish_reload(config); });
    });
  }

  void finish_reload(const Result<Config>& config) {
    reloading_.get();
    health_.last_reload_succeeded = config.has_value();
    if (config) {
      apply(*config);
      if (needs_restart(startup_.config, *config))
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
    while (const auto signal = startup_.signals.take()) {
      if (signal->number == SIGHUP) reload();
      if (signal->number == SIGTERM || signal->number == SIGINT) loop_.stop();
    }
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      notifier_.child_ended(child, status);
      for (const auto& feature : features_) feature->child_ended(child, status);
    }
  }

  void run_ended(const RunHeader& header, const RunRecord& record) {
    if (record.has_failed())
      log_error(fmt::format("{}: run {} ended in {}", header.job, header.run_id,
                            name_of(*record.outcome)));
    jobs_.run_ended(header, record.has_failed());
    if (const auto* job = jobs_.find(header.job)) notifier_.run_ended(*job->config, record);
    for (const auto& feature : features_) feature->run_ended(header);
  }

  [[nodiscard]] Health health() const {
    Health health = health_;
    health.failed_reports = notifier_.failures();
    return health;
  }

  Startup& startup_;
  Health health_;
  EventLoop loop_;
  Router router_;
  StoreThread store_{loop_, std::move(startup_.store)};
  Measuring measuring_{loop_, router_};
  ShimStarter shims_{startup_.agent, startup_.config.socket};
  Runs runs_;
  LoopClock clock_{loop_};
  StoredMemory memory_{store_, std::move(startup_.tick_file)};
  Jobs jobs_;
  Server server_{loop_, std::move(startup_.listener), router_};
  GatewayProcess gateway_{loop_, std::move(startup_.gateway), router_};
  Notifier notifier_{store_, shims_, gateway_, startup_.state.receipts()};
  Features features_;
  std::future<void> reloading_;
  bool reload_again_ = false;
};

}  // namespace

Error run_daemon(std::optional<std::string> config_path) {
  closefrom(STDERR_FILENO + 1);  // Jobs would inherit any descriptors that we were given.
  auto startup = Startup::get(std::move(config_path));
  if (!startup) return startup.error();
  Ledger& ledger = startup->store.store->ledger();
  const bool after_boot = ledger.note_boot(boot_id()).value_or(true);
  Daemon daemon(*startup, remembered_states(ledger));
  daemon.run(after_boot);
  _exit(0);  // A destructor would close the trees that shims go on measuring.
}

}  // namespace tidemark
