#include <unistd.h>

#include "cli/commands.h"
#include "client/progress.h"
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

std::unique_ptr<Progress> introduce(const RunOptions& options, Meter* meter) {
  if (!options.name) return nullptr;
  auto progress =
      std::make_unique<Progress>(options.socket,
                                 Json{{"tell", "named"},
                                      {"job", *options.name},
                                      {"run_id", new_run_id()},
                                      {"started_at", iso_8601(std::chrono::system_clock::now())}},
                                 meter, std::vector<OutputCapture>());
  std::ignore = progress->connect();  // There may be a daemon by the end.
  return progress;
}

// The daemon stores only so much of anyone's.
void cut_command(std::vector<std::string>& command) {
  constexpr std::size_t kMostBytes = 1000;
  std::size_t room = kMostBytes;
  for (auto word = command.begin(); word != command.end(); room -= word++->size() + 1) {
    if (word->size() < room) continue;
    *word = word->substr(0, room) + "…";
    command.erase(word + 1, command.end());
    return;
  }
}

// The command's status stands, whether or not this works.
void record_with_daemon(Progress& progress, RunRecord& record, const Outputs& outputs) {
  RunRecord kept = record;
  if (kept.resources && kept.resources->top_processes.size() > TreeOptions().kept_processes)
    kept.resources->top_processes.resize(TreeOptions().kept_processes);
  cut_command(kept.command);
  const auto handed = progress.hand_over(progress.result(kept));
  if (handed) return;
  const std::string trouble = "the run was not recorded: " + handed.error().message;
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
  auto progress = introduce(options, meter);
  std::vector<Companion*> companions;
  if (progress) companions.push_back(progress.get());
  RunRecord record =
      TRY(wrap({command, options.limits, options.wait_tree, meter, &*witness, companions})).record;
  witness->dismiss();
  const bool started = !record.error;
  if (record.error && !outputs.json_on_stderr()) complain(*record.error);
  if (started && !measurement) record.error = measurement.error().message;
  if (progress) record_with_daemon(*progress, record, outputs);
  if (started || options.output.format != Format::summary) TRY(outputs.write(record));
  // A shell leaves a loop only if its child died of the Ctrl-C.
  witness.reset();
  if (record.signal == SIGINT) succumb_to(SIGINT);
  return exit_status(record);
}

}  // namespace tidemark
