#include "exec/shim/shim.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <thread>

#include "base/units.h"
#include "exec/grant.h"
#include "exec/shim/admission.h"
#include "exec/shim/progress.h"
#include "exec/strays.h"
#include "exec/subprocess.h"
#include "model/dag_document.h"
#include "protocol/orders.h"
#include "store/spool.h"

namespace tidemark {
namespace {

constexpr int kSpoolFd = 3;
constexpr int kReceiptFd = 3;
constexpr int kGoFd = 4;
constexpr const char* kPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// Gives a command what cron's PAM session would: /etc/environment and the locale, below the
// variables that it has, and the limits and the priority of limits.conf.
Status add_pam_session(Command& command, const std::string& user) {
  const auto printed = output_of({TRY(find_program("tidemark-pam")), user});
  const auto entries = printed ? split(*printed, {"\0", 1}) : std::vector<std::string_view>();
  if (entries.empty()) return fail("cannot give {} the limits of /etc/security/limits.conf", user);
  const auto numbers = split(entries.front());
  command.nice = to_number<int>(numbers.front());
  for (std::size_t i = 1; i + 1 < numbers.size(); i += 2)
    command.resource_limits.push_back({to_number<rlim_t>(numbers[i]).value_or(RLIM_INFINITY),
                                       to_number<rlim_t>(numbers[i + 1]).value_or(RLIM_INFINITY)});
  command.variables.merge(parse_environment(entries));
  return {};
}

Result<Command> prepare(const ShimOrders& orders) {
  limit_open_files(orders.open_files);
  const auto user = TRY(find_identity(orders.user, orders.group));
  const std::string home = user ? user->home : environment("HOME");
  const std::string login = user ? user->name : environment("USER");
  Variables variables = orders.variables;
  variables.merge(TRY(read_env_file(orders.env_file, user)));
  variables.insert(
      {{"PATH", kPath}, {"SHELL", "/bin/sh"}, {"HOME", home}, {"USER", login}, {"LOGNAME", login}});

  Command command{.arguments = orders.command,
                  .user = user,
                  .signal_mask = sigset_t{},
                  .environment = std::vector<std::string>(),
                  .variables = std::move(variables),
                  .directory = orders.directory,
                  .own_session = true};
  if (command.directory.empty()) command.directory = access(home.c_str(), F_OK) == 0 ? home : "/";
  if (orders.has_pam_session) TRY(add_pam_session(command, login));
  return command;
}

Redactor redactor_for(const ShimOrders& orders, const Result<Command>& command) {
  if (!orders.redact) return {};
  Redactor redactor(orders.secrets, command ? command->variables : orders.variables);
  for (const std::string& path : orders.task_env_files)
    if (const auto read = command ? read_env_file(path, command->user) : Variables())
      redactor.add_variables(*read);
  redactor.add_from_command(orders.command);
  return redactor;
}

// A job that is not monitored is followed all the same, or a limit could not end its whole tree.
Result<Measurement> measure(const ShimOrders& orders) {
  return Measurement::open(
      {.series = orders.monitored ? orders.series : SeriesOptions{Seconds(3600), 0},
       .tree = {.memory_limit = orders.max_memory},
       .socket = orders.socket});
}

// `output` is the command's descriptors from 1 on.
RunRecord run(const ShimOrders& orders, Result<Command> command, Result<Measurement>& measurement,
              const std::vector<int>& output, const std::vector<Companion*>& companions,
              Admission* admission = nullptr) {
  const auto wrapped = command.and_then([&](Command& prepared) -> Result<WrappedRun> {
    if (!measurement && (orders.limits.timeout || orders.max_memory))
      return fail("its limits could not be kept: {}", measurement.error().message);
    const Fd input =
        TRY(orders.input.empty() ? open_file("/dev/null", O_RDONLY) : file_holding(orders.input));
    prepared.descriptors = output;
    prepared.descriptors.insert(prepared.descriptors.begin(), input.get());
    WrapOptions wrapping{.command = prepared,
                         .supervision = {.limits = orders.limits,
                                         .meter = measurement ? &measurement->meter : nullptr,
                                         .ends_its_tree = !orders.document.empty()},
                         .companions = companions,
                         .redactor = {}};  // The caller redacts whatever record comes of this.
    if (admission != nullptr) admission->accompany(wrapping);
    return wrap(std::move(wrapping));
  });
  RunRecord record = wrapped ? wrapped->record
                             : RunRecord{.command = orders.command,
                                         .outcome = Outcome::failure,
                                         .exit_code = kOwnErrorStatus,
                                         .error = wrapped.error().message,
                                         .started_at = wall_clock()};
  if (!orders.monitored) record.resources.reset();
  if (orders.monitored && !measurement && !record.error) record.error = measurement.error().message;
  return record;
}

Result<int> run_reporter(const ShimOrders& orders) {
  fcntl(kReceiptFd, F_SETFD, FD_CLOEXEC);
  auto command = prepare(orders);
  const Redactor redactor = redactor_for(orders, command);
  auto measurement = measure(orders);
  const RunRecord record = run(orders, std::move(command), measurement, {-1, -1}, {});
  if (record.error) return fail("{}", redactor(*record.error));
  if (exit_status(record) == 0) std::ignore = write_all(kReceiptFd, "delivered\n");
  return exit_status(record);
}

// Redacts a DAG's document. Gives nothing if its text shows no secret, which needs no parsing. A
// document that shows a secret and cannot be parsed becomes empty.
std::optional<std::string> without_secrets(std::string_view text,
                                           const std::vector<std::string>& secrets) {
  const auto is_shown = [text](const std::string& secret) {
    const std::string quoted = to_json(secret);
    return text.find(quoted.substr(1, quoted.size() - 2)) != std::string_view::npos;
  };
  if (std::ranges::none_of(secrets, is_shown)) return std::nullopt;
  auto document = from_json<DagDocument>(text);
  if (!document) return "";
  const Redactor redactor(secrets);
  for (auto& [id, task] : document->tasks) redact(task, redactor);
  return to_json(*document);
}

// Stores the document of a DAG's run. The runner, which may be another user's, writes each version
// as one line to a pipe, and the newest whole version replaces the file.
class DocumentFeed final : public Companion {
 public:
  // `secrets` are hidden here, since the runner may not have been told them.
  DocumentFeed(std::string path, std::vector<std::string> secrets, Pipe pipe)
      : path_(std::move(path)), secrets_(std::move(secrets)), pipe_(std::move(pipe)) {
    fcntl(pipe_.reader.get(), F_SETFL, O_NONBLOCK);
    fcntl(pipe_.reader.get(), F_SETPIPE_SZ, kPipeSize);
  }

  void started(pid_t /*root*/) override { pipe_.writer = {}; }
  [[nodiscard]] std::vector<int> wake_fds() const override { return {pipe_.reader.get()}; }

  void update() override {
    const std::size_t searched = unfinished_.size();
    std::array<char, kPipeSize> chunk;
    const ssize_t count = read(pipe_.reader.get(), chunk.data(), chunk.size());
    if (count == 0) pipe_.reader = {};
    if (count > 0) unfinished_.append(chunk.data(), count);
    if (const auto end = std::string_view(unfinished_).substr(searched).rfind('\n');
        end != std::string::npos) {
      const auto whole = std::string_view(unfinished_).substr(0, searched + end);
      stored_ = store(whole.substr(whole.rfind('\n') + 1));
      unfinished_.erase(0, whole.size() + 1);
    }
    if (unfinished_.size() <= kLargest) return;
    stored_ = fail("it is over {}", format_size(kLargest));
    std::string().swap(unfinished_);
  }

  // Says whether the last version is on the disk.
  Status finish() {
    update();
    TRY(stored_);
    if (access(path_.c_str(), F_OK) != 0) return {};
    TRY(sync_path(path_));
    return sync_path(std::filesystem::path(path_).parent_path());
  }

 private:
  static constexpr Bytes kLargest = kGiB;
  // One read empties the pipe, so nothing is left in it when the runner has ended.
  static constexpr int kPipeSize = 64 * kKiB;

  [[nodiscard]] Status store(std::string_view version) const {
    TRY(make_private_folders(std::filesystem::path(path_).parent_path()));
    const auto hidden = without_secrets(version, secrets_);
    // Only the last version is worth the wait for a sync.
    return replace_file(path_, hidden ? *hidden : version, Sync::later);
  }

  std::string path_;
  std::vector<std::string> secrets_;
  Pipe pipe_;
  std::string unfinished_;
  Status stored_;
};

RunRecord run_dag(const ShimOrders& orders, Result<Command> command,
                  Result<Measurement>& measurement, std::vector<int> output,
                  std::vector<Companion*> companions) {
  auto pipe = open_pipe();
  if (!pipe) return run(orders, tl::unexpected(pipe.error()), measurement, {}, {});
  output.push_back(pipe->writer.get());
  DocumentFeed feed(orders.document, orders.redact ? orders.secrets : std::vector<std::string>(),
                    *std::move(pipe));
  companions.push_back(&feed);
  RunRecord record = run(orders, std::move(command), measurement, output, companions);
  if (const Status filed = feed.finish(); !filed && !record.error)
    record.error = "its document was not kept: " + filed.error().message;
  return record;
}

// The shim's end of the run's file in the spool.
class SpoolEntry final : public Companion {
 public:
  SpoolEntry() { fcntl(file_.get(), F_SETFD, FD_CLOEXEC); }

  // Waits for the daemon's byte that starts the command. Gives 0 if the run is called off.
  [[nodiscard]] char await_go() const {
    if (char go = 0; read(Fd(kGoFd).get(), &go, 1) == 1) return go;
    return Spool::names_shim(file_, getpid()) ? kSpooled : '\0';
  }

  [[nodiscard]] Status add_result(const Run& run, const KeptOutput& output) const {
    return Spool::add(file_, {.result = RunResult{run}}, output.packed());
  }
  void let_go() { file_ = {}; }

  void started(pid_t root) override {
    std::ignore = Spool::add(file_, {.pid = getpid(), .command = stray_handle(root)});
  }

 private:
  Fd file_{kSpoolFd};
};

// Waits for the pool, and adds the grant's variables to the orders.
Status await_grant(Admission& admission, ShimOrders& orders) {
  SignalInbox signals = TRY(SignalInbox::open());
  TRY(admission.await(&signals));
  for (const auto& [name, value] : grant_variables(orders.needs, admission.grant().gpus))
    orders.variables[name] = value;
  return {};
}

Result<int> run_job(ShimOrders orders) {
  SpoolEntry spool;

  // A job with needs gets ready only after its wait, so that it holds no tree meanwhile.
  char go = 0;
  std::optional<Admission> admission;
  Status admitted;
  Introduction introduction{*orders.run};
  if (!orders.needs.empty()) {
    go = spool.await_go();
    if (go == 0) return 0;
    admission.emplace(PoolClient(orders.socket), orders.variables["TIDEMARK_JOB_NAME"],
                      orders.needs);
    admitted = await_grant(*admission, orders);
    introduction.admitted_at = wall_clock();
  }
  // The lookup of a user forks, which must be over before the tree waits for its root.
  auto command = admitted.and_then([&] { return prepare(orders); });
  const Redactor redactor = redactor_for(orders, command);
  std::vector<OutputCapture> output;  // For stdout and stderr.
  output.push_back(TRY(OutputCapture::open(orders.max_output, redactor, orders.expect)));
  output.push_back(TRY(OutputCapture::open(orders.max_output, redactor, orders.expect)));
  const std::vector writers{output[0].writer(), output[1].writer()};
  auto measurement = measure(orders);
  Progress progress(orders.socket, std::move(introduction),
                    orders.monitored && measurement ? &measurement->meter : nullptr,
                    std::move(output), redactor);
  if (!admission) go = spool.await_go();
  if (go == 0) return 0;
  const std::vector<Companion*> companions{&spool, &progress};
  RunRecord record = orders.document.empty()
                         ? run(orders, std::move(command), measurement, writers, companions,
                               admission ? &*admission : nullptr)
                         : run_dag(orders, std::move(command), measurement, writers, companions);
  if (!admitted) record.exit_code.reset();
  if (!admitted && admitted.error().kind == ErrorKind::cancelled)
    record.outcome = Outcome::cancelled;
  if (admission) admission->end(record);
  if (admitted && !record.duration) record.end_after({});
  redact(record, redactor);
  record.expect_met = progress.expect_met();
  const Run result{*orders.run, std::move(record)};

  // With the disk full, this process is the only safe place for the result.
  const KeptOutput kept = progress.output();
  const bool spooled = spool.add_result(result, kept).has_value() && go == kSpooled;
  while (!progress.hand_over(result, kept, spooled) && !spooled)
    std::this_thread::sleep_for(std::chrono::seconds(2));
  spool.let_go();
  {  // The measured tree is closed before the wait for survivors, which may be long.
    const auto finished = std::move(measurement);
  }
  progress.outlast_writers();
  return 0;
}

}  // namespace

Result<int> shim_main() {
  const std::string text = TRY(read_all(STDIN_FILENO));
  const auto orders = from_json<ShimOrders>(text, JsonStyle::bytes);
  if (!orders || orders->command.empty()) return fail("only the daemon starts a shim");
  return orders->run ? run_job(*orders) : run_reporter(*orders);
}

}  // namespace tidemark
