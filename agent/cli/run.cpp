#include <unistd.h>

#include "cli/commands.h"
#include "client/named_run.h"
#include "process/signals.h"
#include "process/wrapper.h"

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
         options.limits.cpu_time || options.tree.memory_limit || options.wait_tree;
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

}  // namespace

Result<int> run_command(const RunOptions& options) {
  if (options.command.empty()) return fail("name a command to run, as in 'agent run -- make'");
  const auto caller = TRY(sudo_caller());
  const auto user = TRY(user_for(options, caller));
  const Command command{.arguments = options.command, .user = user};
  Outputs outputs = TRY(Outputs::open(options.output, STDERR_FILENO, caller));
  std::optional<GroupWitness> witness;
  auto measurement = Measurement::open(options, &witness);
  if (!measurement && must_be_measured(options)) return tl::unexpected(measurement.error());
  TRY(outputs.clear());

  Meter* meter = measurement ? &measurement->meter : nullptr;
  WrapOptions wrapping{command, options.limits, options.wait_tree, meter, &*witness};
  std::optional<NamedRun> named;
  if (options.name) named.emplace(*options.name, options.socket, meter).accompany(wrapping);
  RunRecord record = TRY(wrap(std::move(wrapping))).record;
  witness->dismiss();
  const bool started = !record.error;
  if (record.error && !outputs.json_on_stderr()) complain(*record.error);
  if (started && !measurement) record.error = measurement.error().message;
  if (named) record_named(*named, record, outputs);
  if (started || options.output.format != Format::summary) TRY(outputs.write(record));
  // A shell leaves a loop only if its child died of the Ctrl-C.
  witness.reset();
  if (record.signal == SIGINT) succumb_to(SIGINT);
  return exit_status(record);
}

}  // namespace tidemark
