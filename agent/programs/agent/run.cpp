// `agent run`, with what --name, --needs and --jobserver add to it.
#include <unistd.h>

#include "base/units.h"
#include "exec/grant.h"
#include "exec/jobserver/make_flags.h"
#include "exec/output/output_relay.h"
#include "exec/shim/admission.h"
#include "exec/shim/local_runs.h"
#include "exec/shim/progress.h"
#include "programs/agent/commands.h"

namespace tidemark {
namespace {

constexpr Seconds kPatienceAtStart{1};
constexpr std::size_t kHandedOverWithARun = 20;

// Shortens a command to the length that the daemon stores for any user.
void cut_command(std::vector<std::string>& command) {
  constexpr std::size_t kMostBytes = 1000;
  std::size_t room = kMostBytes;
  for (auto word = command.begin(); word != command.end(); room -= word++->size() + 1) {
    if (word->size() < room) continue;
    *word = cut_at_word(*word + ' ', room > 0 ? room - 1 : 0);
    command.erase(word + 1, command.end());
    return;
  }
}

// What the daemon is told is redacted even where the caller's own report is not.
Redactor redactor_for_daemon(const Command& command) {
  Redactor redactor = redactor_of_our_variables();
  redactor.add_from_command(command.arguments);
  return redactor;
}

// What `agent run --name` adds to a run: it is recorded with the daemon, or else in local state.
class NamedRun {
 public:
  NamedRun(const std::string& name, const std::string& socket, const WrapOptions& run)
      : header_(RunHeader::of({geteuid(), Origin::cli, name}, "cli", wall_clock())),
        socket_(socket),
        redactor_(redactor_for_daemon(run.command)),
        progress_(socket, {header_}, run.supervision.meter, {}, redactor_) {
    std::string expected;
    if (progress_.connect()) {
      expected = progress_.ask_expected(kPatienceAtStart);
    } else if (local_) {  // There may still be a daemon by the end.
      local_file_ = local_->begin(header_, socket_).value_or(Fd());
      expected = local_->expected_of(name);
    }
    if (expected.empty()) return;
    if (auto relay = OutputRelay::open(expected)) relay_.emplace(*std::move(relay));
  }

  // Adds the work that must go on while the command runs.
  void accompany(WrapOptions& options) {
    options.companions.push_back(&progress_);
    if (!relay_) return;
    options.companions.push_back(&*relay_);
    options.command.descriptors = relay_->descriptors();
  }

  Status record(RunRecord record) {
    if (record.resources && record.resources->top_processes.size() > TreeOptions().kept_processes)
      record.resources->top_processes.resize(TreeOptions().kept_processes);
    redact(record, redactor_);
    cut_command(record.command);
    if (relay_) record.expect_met = relay_->finish();
    const Run run{header_, std::move(record)};
    Status handed = progress_.hand_over(run);
    if (!is_settled(handed)) return keep_locally(run);
    if (local_file_) local_->spool().remove(header_.run_id);
    if (handed && local_) local_->hand_over(socket_, kHandedOverWithARun);
    return handed;
  }

 private:
  Status keep_locally(const Run& run) {
    if (!local_) return fail("no daemon can take it, and {}", local_.error().message);
    if (!local_file_) local_file_ = TRY(local_->begin(header_, socket_));
    TRY(Spool::add(local_file_, {.result = RunResult{run}}));
    return sync_path(path_of(local_file_));
  }

  RunHeader header_;
  std::string socket_;
  Redactor redactor_;
  Progress progress_;
  Result<LocalRuns> local_ = LocalRuns::find();
  Fd local_file_;
  std::optional<OutputRelay> relay_;  // Only for a job that has `expect`.
};

Result<std::optional<User>> user_for(const RunOptions& options, const std::optional<User>& caller) {
  if (!options.user) return caller;
  User user = TRY(find_user(*options.user));
  if (user.uid == geteuid()) return std::nullopt;
  if (geteuid() != 0) return fail("only root can run a command as {}", user.name);
  return user;
}

// Without one of these options, a command that cannot be measured still runs.
bool must_be_measured(const RunOptions& options) {
  return options.source != SourceChoice::automatic || options.limits.timeout ||
         options.limits.cpu_time || options.tree.memory_limit || options.wait_tree ||
         options.serves_jobs;
}

// A failure to record the run is reported, but does not change the command's exit status.
void record_named(NamedRun& named, RunRecord& record, const Outputs& outputs) {
  const Status recorded = named.record(record);
  if (recorded) return;
  const std::string trouble = "the run was not recorded: " + recorded.error().message;
  if (!outputs.json_on_stderr())
    complain(trouble);
  else if (record.resources)
    record.resources->notes.push_back(trouble);
}

// Waits for the pool, and puts the grant into our environment for the command to inherit.
Result<std::unique_ptr<Admission>> await_needs(const RunOptions& options, const Outputs& outputs) {
  if (options.needs.empty()) return nullptr;
  auto admission = std::make_unique<Admission>(TRY(PoolClient::open(options.socket)),
                                               options.name.value_or(program_name(options.command)),
                                               options.needs);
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

// This runs the build tools for their versions, so it must come before the measurement is opened:
// the first child after that becomes the tree's root. It also takes -j out of the command.
Result<JobserverOptions> jobserver_terms(const RunOptions& options, Command& command) {
  TRY(refuse_old_ninja(command));
  JobserverOptions terms = options.jobserver;
  terms.make_knows_fifo = make_knows_fifo(command);
  const auto asked = take_jobs_option(command.arguments);
  if (!terms.slots) terms.slots = asked;
  if (const Amount cpus = amount_of(options.needs, kCpuSlots); !terms.slots && cpus > 0)
    terms.slots = cpus;
  terms.allowance = options.tree.memory_limit.value_or(terms.allowance);
  if (const Amount granted = amount_of(options.needs, kMemoryMb); granted > 0)
    terms.allowance = std::min(terms.allowance, granted * kMiB);
  return terms;
}

}  // namespace

Result<int> run_command(const RunOptions& options) {
  if (options.command.empty()) return fail("name a command to run, as in 'agent run -- make'");
  const auto caller = TRY(sudo_caller());
  const auto user = TRY(user_for(options, caller));
  Command command{.arguments = options.command, .user = user};
  std::optional<JobserverOptions> terms;
  if (options.serves_jobs) terms = TRY(jobserver_terms(options, command));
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
  std::unique_ptr<Companion> jobserver;
  if (terms) {
    jobserver = TRY(open_jobserver(*terms, meter->tree(), command));
    wrapping.companions.push_back(jobserver.get());
  }
  std::optional<NamedRun> named;
  if (options.name) named.emplace(*options.name, options.socket, wrapping).accompany(wrapping);
  RunRecord record = TRY(wrap(std::move(wrapping))).record;
  witness->dismiss();
  if (admission) admission->end(record);
  jobserver.reset();
  const bool started = !record.error;
  if (record.error && !outputs.json_on_stderr()) complain(*record.error);
  if (started && !measurement) record.error = measurement.error().message;
  if (named) record_named(*named, record, outputs);
  if (started || options.output.format != Format::summary) TRY(outputs.write(record));
  witness.reset();
  // A shell leaves a loop only if its child died of the Ctrl-C.
  if (record.signal == SIGINT) raise_with_default_action(SIGINT);
  return exit_status(record);
}

}  // namespace tidemark
