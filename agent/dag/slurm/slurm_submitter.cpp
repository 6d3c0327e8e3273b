#include "dag/slurm/slurm_submitter.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "dag/slurm/slurm_client.h"

namespace tidemark {
namespace {

// Each costs a call to the controller. Any other is refused when its task's turn comes.
constexpr std::size_t kMostRequestsChecked = 64;

// `all` go on top of ours. They are not Command::variables, whose PATH would choose the client.
std::vector<std::string> variables_for_slurm(Variables all, const std::optional<User>& user) {
  if (user) all.merge(login_variables(*user));
  all.merge(our_variables());
  all.erase("CUDA_VISIBLE_DEVICES");  // Only Slurm knows which of a node's GPUs are the job's.
  return without_slurm_overrides(environment_entries(all));
}

// With these, one sbatch is not one job of this cluster whose id comes back at once.
Status check_users_option(const std::string& option) {
  constexpr std::array kMisfits{"--array", "--clusters", "--wait", "--wrap", "--test-only",
                                "--quiet", "-a",         "-M",     "-W",     "-Q"};
  const bool is_long = option.starts_with("--");
  const std::string name = option.substr(0, is_long ? option.find('=') : 2);
  if (!name.starts_with('-') || name.ends_with('-'))
    return fail("--sbatch-option: '{}' is not an option; write it like --partition=gpu",
                printable(option));
  // sbatch takes the start of a long option for the whole.
  if (std::ranges::any_of(kMisfits,
                          [&](std::string_view misfit) { return misfit.starts_with(name); }))
    return fail("--sbatch-option: with {}, a task's job could not be followed", name);
  return {};
}

}  // namespace

// A job enters its working folder before it looks for the agent.
SlurmSubmitter::SlurmSubmitter(SlurmOptions options) : options_(std::move(options)) {
  std::error_code ignored;
  if (options_.agent.find('/') != std::string::npos)
    options_.agent = std::filesystem::absolute(options_.agent, ignored);
}

Command SlurmSubmitter::client(Arguments arguments) const {
  return {.arguments = std::move(arguments),
          .user = options_.user,
          .environment = variables_for_slurm({}, options_.user)};
}

Arguments SlurmSubmitter::sbatch_for(const TaskConfig& task, const Amounts& grant) const {
  Arguments arguments = sbatch_options(task, grant);
  // Ours could be more than the user's own --time, which sbatch would refuse.
  if (std::ranges::any_of(options_.sbatch_options, [](const std::string& option) {
        return option.starts_with("--time=") || option.starts_with("-t");
      }))
    std::erase_if(arguments, [](const auto& option) { return option.starts_with("--time-min="); });
  arguments.insert(arguments.begin(), "sbatch");
  arguments.insert(arguments.end(), options_.sbatch_options.begin(), options_.sbatch_options.end());
  return arguments;
}

// --test-only also refuses what needs a node that is down for now, and --hold refuses nothing. So a
// refusal is confirmed with a real job that does nothing.
Status SlurmSubmitter::try_request(Arguments arguments) const {
  arguments.insert(arguments.end(),
                   {"--parsable", "--output=/dev/null", "--wrap=true", "--test-only"});
  const auto test = SlurmCall(client(arguments)).await_answer();
  if (test) return {};
  if (classify_trouble(test.error()) != SlurmTrouble::refusal) return tl::unexpected(test.error());
  arguments.pop_back();
  const std::string answer = TRY(SlurmCall(client(std::move(arguments))).await_answer());
  std::ignore = SlurmCall(scancel({parse_job_id(answer)})).await_answer();
  return {};
}

Status SlurmSubmitter::check(const std::vector<TaskConfig>& tasks) const {
  for (const std::string& option : options_.sbatch_options) TRY(check_users_option(option));
  std::set<Arguments> checked;
  for (const TaskConfig& task : tasks) {
    Arguments arguments = sbatch_for(task, task.resources);
    if (checked.size() == kMostRequestsChecked) break;
    if (!checked.insert(arguments).second) continue;
    const Status answer = try_request(std::move(arguments));
    if (answer) continue;
    if (classify_trouble(answer.error()) != SlurmTrouble::refusal) break;
    if (answer.error().message.find("time-min") != std::string::npos)
      return fail("task '{}' has an executionTimeout over the time limit of its partition: {}",
                  task.id, answer.error().message);
    return fail("task '{}' needs {}, and cannot go to Slurm: {}", task.id,
                amounts_text(task.resources), answer.error().message);
  }
  return {};
}

Amount SlurmSubmitter::largest_node_mb() const {
  const auto sizes =
      SlurmCall(client({"sinfo", "--noheader", "--exact", "--format=%m"})).await_answer();
  Amount largest = 0;
  if (sizes)
    for (const auto size : split(*sizes)) largest = std::max(largest, to_number(size).value_or(0));
  return largest;
}

// A task's variables may be secrets, so they travel in sbatch's environment and not its arguments.
Result<Command> SlurmSubmitter::sbatch(const Launch& launch, const std::string& job,
                                       const SlurmJobFolders& folders) const {
  const JobConfig& options = *launch.config->options;
  Variables variables = TRY(own_variables(launch, options_.user));
  std::error_code failure;
  const std::string directory = options.working_directory.empty()
                                    ? std::filesystem::current_path(failure).string()
                                    : options.working_directory;
  if (failure) return fail("cannot tell the working folder: {}", failure.message());
  Arguments arguments = sbatch_for(*launch.config, launch.grant);
  arguments.insert(arguments.end(),
                   {"--parsable", "--no-requeue", "--export=ALL", "--output=/dev/null",
                    "--error=" + folders.error_pattern(job), "--job-name=" + job, folders.script(),
                    folders.folder_of(job), directory});
  const Arguments command = measured_command(launch, options_.agent, folders.record_path(job));
  arguments.insert(arguments.end(), command.begin(), command.end());
  return Command{.arguments = std::move(arguments),
                 .user = options_.user,
                 .environment = variables_for_slurm(std::move(variables), options_.user)};
}

Command SlurmSubmitter::squeue() const {
  return client(squeue_arguments(options_.user ? options_.user->uid : getuid()));
}

Command SlurmSubmitter::scancel(const Arguments& ids) const {
  Arguments arguments{"scancel", "--quiet"};
  arguments.insert(arguments.end(), ids.begin(), ids.end());
  return client(std::move(arguments));
}

}  // namespace tidemark
