#include "programs/service/dag_session.h"

#include <fcntl.h>
#include <unistd.h>

#include <sstream>
#include <thread>

#include "dag/engine/bookkeeper.h"
#include "dag/engine/runner.h"
#include "dag/local/local_executor.h"
#include "dag/slurm/slurm_executor.h"
#include "dag/view/console.h"
#include "dag/view/feeds.h"
#include "dag/view/formats.h"
#include "tidemark/planner.h"
#include "ui/web/html_report.h"

namespace tidemark {
namespace {

constexpr int kDocumentFd = 3;
constexpr std::size_t kMostRowsOnTerminal = 100;
constexpr Seconds kPatienceForDaemon{60};

// The daemon that started us may be restarting.
Result<PoolClient> await_daemons_pool() {
  const Instant deadline = now() + kPatienceForDaemon;
  auto client = PoolClient::open(daemon_socket());
  while (!client && now() < deadline) {
    std::this_thread::sleep_for(Seconds(0.25));
    client = PoolClient::open(daemon_socket());
  }
  return client;
}

// Whether a DAG as a whole has settings that only the daemon acts on.
bool has_daemons_keys(const JobConfig& job) {
  const auto is_set = [](const Reporters& some) { return some.shell || some.webhook || some.mail; };
  return job.retry.maximum_retries != 0 || job.max_memory || is_set(job.on_failure) ||
         is_set(job.on_permanent_failure) || is_set(job.on_success);
}

Status deliver_trace(Destination& destination, const Trace& trace) {
  std::ostringstream text;
  trace.write_chrome_json(text);
  return destination.finish(text.view());
}

Status deliver_page(const DagRun& run, Destination& page) {
  std::string document;
  TRY(write_document(run, [&](std::string_view piece) {
    document += piece;
    return Status();
  }));
  return page.finish(format_html(HtmlReport::dag, document));
}

class DagSession {
 public:
  explicit DagSession(const DagRequest& request) : request_(request) {}

  // Every check comes before any task starts, and before any report file is emptied.
  Result<int> run() {
    caller_ = TRY(sudo_caller());
    if (!request_.on_slurm) trees_ = open_trees_ahead(request_.source, daemon_socket());
    TRY(load());
    TRY(open_journal());
    const int standard = wants_json() ? STDOUT_FILENO : STDERR_FILENO;
    outputs_ = TRY(Outputs::open(request_.output, standard, caller_));
    // Slurm is opened before signals are blocked, so that Ctrl-C can end the wait for it.
    if (request_.on_slurm) executor_ = TRY(open_slurm());
    SignalInbox signals = TRY(SignalInbox::open());
    if (!executor_) executor_ = TRY(open_executor(signals));
    DagRun run(*workload_, TRY(make_dispatcher()), *grants_);
    for (const std::string& handle : past_.strays) executor_->end_stray(handle);
    TRY(begin_journal());
    run.notes = notes_;
    run.on_cluster = request_.on_slurm;
    TRY(outputs_->clear());
    TRY(drive(run, signals));
    // A shell breaks out of a loop only if its child was killed by SIGINT, so we raise it again.
    if (run.state() == "cancelled" && run.cancelled_by == SIGINT) raise_with_default_action(SIGINT);
    if (run.state() == "cancelled") return 128 + *run.cancelled_by;
    return run.state() == "success" ? 0 : 1;
  }

 private:
  [[nodiscard]] bool wants_json() const { return request_.output.format == Format::json; }

  Result<DagConfig> read_config() {
    if (!request_.from_daemon) {
      files_ = StateFiles::of_file(request_.state_folder, request_.path, caller_);
      return load_dag_file(request_.path);
    }
    if (fcntl(kDocumentFd, F_SETFD, FD_CLOEXEC) != 0)
      return fail("--from-daemon is for the daemon");
    document_fd_ = Fd(kDocumentFd);
    const std::string orders = TRY(read_all(STDIN_FILENO));
    DagConfig config = TRY(decode_dag(orders));
    files_.emplace(request_.state_folder, "daemon " + config.job.name);
    return config;
  }

  Status load() {
    DagConfig config = TRY(read_config());
    if (has_daemons_keys(config.job))
      notes_.emplace_back(
          "only the daemon acts on the reporters, retries and maxMemory of a DAG as a whole; those "
          "for its tasks go under defaults");
    std::optional<PoolClient> daemon;
    if (request_.from_daemon) {
      daemon = TRY(await_daemons_pool());
      config.pool = daemon->capacities();
    } else if (request_.on_slurm) {
      config.pool = boundless_pool(config.tasks);
    } else {
      daemon = share_daemons_pool(config);
    }
    if (const auto loaded = history_.emplace(*files_).load(); !loaded)
      notes_.push_back(loaded.error().message);
    const Workload& work = workload_.emplace(TRY(Workload::of(std::move(config), *history_)));
    if (daemon)
      grants_ = daemon_grants(*std::move(daemon), work.config.job.name, work.dag);
    else
      grants_ = request_.on_slurm ? cluster_grants() : TRY(own_grants(work.config.pool));
    return {};
  }

  // --resume needs the journal. Slurm needs its lock, or one run would cancel another's jobs.
  Status open_journal() {
    auto journal = Journal::open(*files_, *workload_);
    auto past = journal.and_then([&](Journal& open) {
      return open.read_past(request_.resume, redactor_of(workload_->config));
    });
    if (!past) return go_without_journal(past.error());
    journal_ = *std::move(journal);
    past_ = *std::move(past);
    if (request_.resume && !past_.found) notes_.emplace_back("there was no earlier run to resume");
    return {};
  }

  Status begin_journal() {
    const Status begun = journal_ ? journal_->begin(past_.records) : Status();
    return begun ? begun : go_without_journal(begun.error());
  }

  Status go_without_journal(const Error& error) {
    const bool is_anothers = error.code == EWOULDBLOCK;
    const std::string why = is_anothers ? "another run of this DAG is going on" : error.message;
    if (request_.resume) return fail("cannot resume: {}", why);
    if (request_.on_slurm) return fail("cannot use Slurm: {}", why);
    if (request_.from_daemon) return {};
    // An error with no errno means that --resume would refuse the old journal too, so it can stay.
    const Status gone = is_anothers || error.code == 0 ? Status() : Journal::discard(*files_);
    if (!gone)
      return fail("--resume would take an older run for this one: {}; give another --state-folder",
                  gone.error().message);
    notes_.push_back("this run cannot be resumed: " + why);
    return {};
  }

  Result<std::unique_ptr<TaskExecutor>> open_executor(const SignalInbox& signals) {
    const DagConfig& config = workload_->config;
    std::optional<User> user = caller_;
    if (!config.job.user.empty() || !config.job.group.empty()) {
      const std::string own = caller_ ? std::to_string(caller_->uid) : "";
      user = TRY(find_identity(config.job.user.empty() ? own : config.job.user, config.job.group));
    }
    TaskTrees trees = TRY(trees_.get());
    return open_local_executor({user, signals.original_mask(), amount_of(config.pool, kCpuSlots)},
                               std::move(trees));
  }

  Result<std::unique_ptr<TaskExecutor>> open_slurm() {
    SlurmOptions options = request_.slurm;
    options.folder = files_->folder() + "/slurm";
    options.user = caller_;
    if (options.agent.empty()) options.agent = TRY(find_program("agent"));
    return open_slurm_executor(options, workload_->config, request_.resume);
  }

  Result<DagDispatcher> make_dispatcher() {
    const Workload& work = *workload_;
    DispatchOptions options{
        .fail_fast = work.config.fail_fast,
        .most_at_once = std::min(executor_->most_at_once(), grants_->most_at_once())};
    for (const auto& [task, record] : past_.records) options.done.push_back(task);
    if (!request_.no_plan && !request_.on_slurm && options.done.empty() && work.all_costs_known())
      options.plan = plan_if_it_pays(work.dag, work.config.pool);
    auto dispatcher = DagDispatcher::create(work.dag, work.config.pool, std::move(options));
    if (!dispatcher) return fail("{}", dispatcher.error());
    return *std::move(dispatcher);
  }

  [[nodiscard]] Result<ConsoleOptions> console_options() const {
    const OutputOptions& output = request_.output;
    const bool stdout_is_ours = (wants_json() && (!output.path || is_stdout(output.path))) ||
                                is_stdout(output.trace_path) || is_stdout(output.html_path);
    return ConsoleOptions{.style = TRY(Destination::open({}, STDERR_FILENO)).style(),
                          .live = isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb",
                          .quiet = request_.quiet,
                          .out = stdout_is_ours ? STDERR_FILENO : STDOUT_FILENO};
  }

  // Runs the tasks and writes the reports. Each report is written even if another fails.
  Status drive(DagRun& run, SignalInbox& signals) {
    Bookkeeper books(run, journal_ ? &*journal_ : nullptr, *history_,
                     wants_json() || request_.output.html_path || document_fd_);
    Console console(run, TRY(console_options()));
    StatsdFeed statsd(run);
    TraceFeed trace(run);
    SlurmTimeline on_nodes(run);
    RunDocumentFeed feed(run, std::move(document_fd_));
    std::vector<RunListener*> listeners{&books, &console, &statsd};
    if (run.on_cluster) listeners.push_back(&on_nodes);
    if (outputs_->trace_file() && !run.on_cluster) listeners.push_back(&trace);
    if (request_.from_daemon) listeners.push_back(&feed);
    books.begin(std::move(past_.records));
    Runner(run, *executor_, listeners).run(signals);

    // A report file is written without waiting for whoever reads the tasks' output. A report on a
    // stream must come after that output.
    std::vector<Status> written;
    const bool report_is_file = outputs_->report_file().is_file();
    if (report_is_file) written.push_back(report(run));
    const Status passed = console.flush();
    if (!report_is_file) written.push_back(report(run));
    if (auto& file = outputs_->trace_file())
      written.push_back(deliver_trace(*file, run.on_cluster ? on_nodes.trace() : trace.trace()));
    if (auto& file = outputs_->page_file()) written.push_back(deliver_page(run, *file));
    if (run.cancelled_by &&
        (run.reader == Reader::cut_off || (!passed && passed.error().code == EINTR)))
      return {};  // The exit status tells of the signal, which caused any failure to write.
    for (const Status& status : written) TRY(status);
    if (!passed && passed.error().code != EPIPE)
      return fail("some of the tasks' output is lost: {}", passed.error().message);
    return {};
  }

  Status report(const DagRun& run) {
    Destination& file = outputs_->report_file();
    if (wants_json()) {
      TRY(write_document(run, [&](std::string_view piece) { return file.write(piece); }));
      return file.close();
    }
    if (request_.quiet && !request_.output.path) {
      for (const std::string& note : run.notes) complain(note);
      return {};
    }
    const bool on_terminal = !request_.output.path && isatty(STDERR_FILENO) != 0;
    return file.finish(format_closing_report(run, file.style(),
                                             on_terminal ? kMostRowsOnTerminal : run.tasks.size()));
  }

  const DagRequest& request_;
  std::optional<User> caller_;
  std::future<Result<TaskTrees>> trees_;
  Fd document_fd_;
  std::optional<StateFiles> files_;
  std::optional<TaskHistory> history_;
  std::optional<Workload> workload_;
  std::unique_ptr<GrantSource> grants_;
  std::optional<Journal> journal_;
  Journal::Past past_;
  std::optional<Outputs> outputs_;
  std::unique_ptr<TaskExecutor> executor_;
  std::vector<std::string> notes_;
};

}  // namespace

Result<int> run_dag(const DagRequest& request) { return DagSession(request).run(); }

}  // namespace tidemark
