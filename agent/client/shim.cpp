#include "client/shim.h"

#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <thread>

#include "base/text.h"
#include "client/admission.h"
#include "client/document_feed.h"
#include "client/grant.h"
#include "client/job_setting.h"
#include "client/measurement.h"
#include "client/progress.h"
#include "client/wire.h"

namespace tidemark {
namespace {

constexpr const char* kPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

Result<Command> prepare(const ShimOrders& orders) {
  limit_open_files(orders.open_files);
  const auto user = TRY(find_identity(orders.user, orders.group));
  const std::string home = user ? user->home : environment("HOME");
  const std::string login = user ? user->name : environment("USER");
  Variables variables = orders.variables;
  variables.merge(TRY(read_env_file(orders.env_file, user)));
  variables.insert(
      {{"PATH", kPath}, {"SHELL", "/bin/sh"}, {"HOME", home}, {"USER", login}, {"LOGNAME", login}});
  setenv("PATH", variables["PATH"].c_str(), 1);  // It is in ours that exec looks.

  Command command{.arguments = orders.command,
                  .user = user,
                  .signal_mask = sigset_t{},
                  .environment = std::vector<std::string>(),
                  .directory = orders.directory,
                  .own_session = true};
  if (command.directory.empty()) command.directory = access(home.c_str(), F_OK) == 0 ? home : "/";
  for (const auto& [name, value] : variables)
    command.environment->push_back(fmt::format("{}={}", name, value));
  return command;
}

Redactor redactor_for(const ShimOrders& orders, const Result<Command>& command) {
  if (!orders.redact) return {};
  Variables variables;
  for (const std::string& entry : command ? *command->environment : std::vector<std::string>())
    variables[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  std::vector<std::string> secrets = orders.secrets;
  for (const std::string& path : orders.task_env_files)
    if (const auto read = command ? read_env_file(path, command->user) : Variables())
      for (std::string& secret : secrets_among(*read)) secrets.push_back(std::move(secret));
  return Redactor(std::move(secrets), variables);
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
    const Fd input =
        TRY(orders.input.empty() ? open_file("/dev/null", O_RDONLY) : file_holding(orders.input));
    prepared.descriptors = output;
    prepared.descriptors.insert(prepared.descriptors.begin(), input.get());
    WrapOptions wrapping{.command = prepared,
                         .limits = orders.limits,
                         .meter = measurement ? &measurement->meter : nullptr,
                         .companions = companions,
                         .ends_its_tree = !orders.document.empty()};
    if (admission != nullptr) admission->accompany(wrapping);
    return wrap(std::move(wrapping));
  });
  if (!wrapped)
    return {.command = orders.command,
            .outcome = Outcome::failure,
            .exit_code = kOwnErrorStatus,
            .error = wrapped.error().message,
            .started_at = std::chrono::system_clock::now()};
  RunRecord record = wrapped->record;
  if (!orders.monitored) record.resources.reset();
  if (orders.monitored && !measurement && !record.error) record.error = measurement.error().message;
  return record;
}

Result<int> run_reporter(const ShimOrders& orders) {
  fcntl(kReceiptFd, F_SETFD, FD_CLOEXEC);
  auto command = prepare(orders);
  auto measurement = measure(orders);
  const RunRecord record = run(orders, std::move(command), measurement, {-1, -1}, {});
  if (record.error) return fail("{}", *record.error);
  if (exit_status(record) == 0) std::ignore = write_all(kReceiptFd, "delivered\n");
  return exit_status(record);
}

RunRecord run_dag(const ShimOrders& orders, Result<Command> command,
                  Result<Measurement>& measurement, std::vector<int> output, Progress& progress) {
  auto feed = DocumentFeed::open(orders.document);
  if (!feed) return run(orders, tl::unexpected(feed.error()), measurement, {}, {});
  output.push_back(feed->writer());
  RunRecord record = run(orders, std::move(command), measurement, output, {&progress, &*feed});
  if (const Status filed = feed->finish(); !filed && !record.error)
    record.error = "its document was not kept: " + filed.error().message;
  return record;
}

// 0 if the run is called off.
char await_go() {
  char go = 0;
  return read(Fd(kGoFd).get(), &go, 1) == 1 ? go : '\0';
}

// Adds to the orders what the command is told of its grant.
Status await_grant(Admission& admission, ShimOrders& orders) {
  SignalInbox signals = TRY(SignalInbox::open());
  TRY(admission.await(&signals));
  for (const auto& [name, value] : grant_variables(orders.needs, admission.grant().gpus))
    orders.variables[name] = value;
  return {};
}

Result<int> run_job(ShimOrders orders) {
  Fd spool(kSpoolFd);
  fcntl(spool.get(), F_SETFD, FD_CLOEXEC);
  const auto note = [&](const Json& line) { return write_all(spool.get(), dump(line) + '\n'); };
  std::ignore = note({{"pid", getpid()}});

  // A job with needs gets ready only after its wait, so that it holds no tree meanwhile.
  char go = 0;
  std::optional<Admission> admission;
  Status admitted;
  Json introduction{{"tell", "shim"}, {"run", orders.run}};
  if (!orders.needs.empty()) {
    go = await_go();
    if (go == 0) return 0;
    admission.emplace(PoolClient(orders.socket), orders.variables["TIDEMARK_JOB_NAME"],
                      orders.needs);
    admitted = await_grant(*admission, orders);
    introduction["admitted_at"] = iso_8601(std::chrono::system_clock::now());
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
                    std::move(output));
  if (!admission) go = await_go();
  if (go == 0) return 0;
  RunRecord record = orders.document.empty()
                         ? run(orders, std::move(command), measurement, writers, {&progress},
                               admission ? &*admission : nullptr)
                         : run_dag(orders, std::move(command), measurement, writers, progress);
  if (!admitted) record.exit_code.reset();
  if (!admitted && admitted.error().code == ECANCELED) record.outcome = Outcome::cancelled;
  if (admission) admission->end(record);
  Json result = progress.result(record);
  if (!admitted) result["record"].update({{"finished_at", nullptr}, {"duration", nullptr}});

  // With the disk full, this process is the only safe place for the result.
  const bool spooled = note({{"result", result}}).has_value() && go == kSpooled;
  while (!progress.hand_over(result, spooled) && !spooled)
    std::this_thread::sleep_for(std::chrono::seconds(2));
  spool = {};
  {
    const auto finished = std::move(measurement);
  }
  progress.outlast_writers();
  return 0;
}

}  // namespace

Result<int> shim_main() {
  const std::string text = TRY(read_all(STDIN_FILENO));
  const auto orders = decode_orders(text);
  if (!orders) return fail("only the daemon starts a shim");
  return orders->run.empty() ? run_reporter(*orders) : run_job(*orders);
}

}  // namespace tidemark
