// `agent run` and `agent attach`.
#include <unistd.h>

#include "base/units.h"
#include "exec/attach.h"
#include "exec/grant.h"
#include "exec/jobserver/make_flags.h"
#include "exec/shim/admission.h"
#include "exec/shim/named_run.h"
#include "exec/signals.h"
#include "exec/wrapper.h"
#include "programs/agent/commands.h"

namespace tidemark {
namespace {

Result<std::optional<User>> user_for(const RunOptions& options, const std::optional<User>& caller) {
  if (!options.user) return caller;
  User user = TRY(find_user(*options.user));
  if (user.uid == geteuid()) return std::nullopt;
  if (geteuid() != 0) return fail("only root can run a command as {}", user.name);
  return user;
}

// Otherwise a command that cannot be measured still runs.
bool must_be_measured(const RunOptions& options) {
  return options.source != SourceChoice::automatic || options.limits.timeout ||
         options.limits.cpu_time || options.tree.memory_limit || options.wait_tree ||
         options.serves_jobs;
}

// The command's status stands, whether or not this works.
void record_named(NamedRun& named, RunRecord& record, const Outputs& outputs) {
  const Status recorded = named.record(record);
  if (recorded) return;
  const std::string trouble = "the run was not recorded: " + recorded.error().message;
  if (!outputs.json_on_stderr())
    complain(trouble);
  else if (record.resources)
    record.resources->notes.push_back(trouble);
}

// The command inherits what it is told of its grant.
Result<std::unique_ptr<Admission>> await_needs(const RunOptions& options, const Outputs& outputs) {
  if (options.needs.empty()) return nullptr;
  const std::string& program = options.command.front();
  auto admission = std::make_unique<Admission>(
      TRY(PoolClient::open(options.socket)),
      options.name.value_or(program.substr(program.rfind('/') + 1)), options.needs);
  // In a log, the first reason is enough.
  bool tells = !outputs.json_on_stderr();
  TRY(admission->await(nullptr, [&tells](const std::string& why) {
    if (tells) complain("waiting for the pool: " + why);
    tells &= isatty(STDERR_FILENO) != 0;
  }));
  for (const auto& [name, value] : grant_variables(options.needs, admission->grant().gpus))
    setenv(name.c_str(), value.c_str(), 1);
  return admission;
}

Result<std::unique_ptr<Jobserver>> serve_jobs(const RunOptions& options, WrapOptions& wrapping) {
  if (!options.serves_jobs) return nullptr;
  JobserverOptions terms = options.jobserver;
  terms.command_is_ninja = is_ninja(wrapping.command);
  terms.make_knows_fifo = make_knows_fifo(wrapping.command);
  const auto asked = take_jobs_option(wrapping.command.arguments);
  if (!terms.slots) terms.slots = asked;
  if (const Amount cpus = amount_of(options.needs, kCpuSlots); !terms.slots && cpus > 0)
    terms.slots = cpus;
  terms.allowance = options.tree.memory_limit.value_or(terms.allowance);
  if (const Amount granted = amount_of(options.needs, kMemoryMb); granted > 0)
    terms.allowance = std::min(terms.allowance, granted * kMiB);
  auto jobserver =
      TRY(Jobserver::open(terms, wrapping.supervision.meter->tree(), wrapping.command.user));
  wrapping.companions.push_back(jobserver.get());
  return jobserver;
}

}  // namespace

Result<int> run_command(const RunOptions& options) {
  if (options.command.empty()) return fail("name a command to run, as in 'agent run -- make'");
  const auto caller = TRY(sudo_caller());
  const auto user = TRY(user_for(options, caller));
  const Command command{.arguments = options.command, .user = user};
  if (options.serves_jobs) TRY(refuse_old_ninja(command));
  Outputs outputs = TRY(Outputs::open(options.output, STDERR_FILENO, caller));
  const auto admission = TRY(await_needs(options, outputs));
  std::optional<GroupWitness> witness;
  auto measurement = Measurement::open(options, &witness);
  if (!measurement && must_be_measured(options)) return tl::unexpected(measurement.error());
  TRY(outputs.clear());

  Meter* meter = measurement ? &measurement->meter : nullptr;
  WrapOptions wrapping{
      .command = command,
      .supervision = {.limits = options.limits, .meter = meter, .wait_tree = options.wait_tree},
      .witness = &*witness,
      .redactor = options.redactor()};
  if (admission) admission->accompany(wrapping);
  auto jobserver = TRY(serve_jobs(options, wrapping));
  std::optional<NamedRun> named;
  if (options.name) named.emplace(*options.name, options.socket, wrapping).accompany(wrapping);
  RunRecord record = TRY(wrap(std::move(wrapping))).record;
  witness->dismiss();
  if (admission) admission->end(record);
  if (jobserver) std::exchange(jobserver, nullptr)->end(record);
  const bool started = !record.error;
  if (record.error && !outputs.json_on_stderr()) complain(*record.error);
  if (started && !measurement) record.error = measurement.error().message;
  if (named) record_named(*named, record, outputs);
  if (started || options.output.format != Format::summary) TRY(outputs.write(record));
  // A shell leaves a loop only if its child died of the Ctrl-C.
  witness.reset();
  if (record.signal == SIGINT) raise_with_default_action(SIGINT);
  return exit_status(record);
}

Result<int> attach_command(const AttachOptions& options) {
  if (options.pid == 0 && options.cgroup.empty()) return fail("name a PID, or --cgroup PATH");
  const AttachTarget target = TRY(options.pid != 0 ? AttachTarget::process(options.pid)
                                                   : AttachTarget::cgroup(options.cgroup));
  const auto caller = TRY(sudo_caller());
  Outputs outputs = TRY(Outputs::open(options.output, STDOUT_FILENO, caller));
  Measurement measurement = TRY(Measurement::open(options));
  TRY(outputs.clear());
  const RunRecord record =
      TRY(target.measure(measurement.meter, options.longest, options.redactor()));
  TRY(outputs.write(record));
  return 0;
}

}  // namespace tidemark
