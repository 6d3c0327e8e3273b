#include "dag/slurm/slurm_submitter.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <set>

#include "dag/slurm/slurm_client.h"
#include "dag/state/history.h"

namespace tidemark {
namespace {

// Each check costs a call to the controller. A request beyond these is refused when it is made.
constexpr std::size_t kMostRequestsChecked = 64;
// Slurm may kill a job at its --mem, and `agent run` is part of the job.
constexpr Amount kMbForAgent = 64;

Amount added_for_agent(const TaskConfig& task) {
  return task.resources.contains(kMemoryMb) ? 0 : kMbForAgent;
}

// Whether an entry of the environment would filter or change the answers of Slurm's commands.
bool overrides_slurm(const std::string& entry) {
  constexpr std::array kOverrides{"SQUEUE_", "SCANCEL_",
                                  "SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "SBATCH_CLUSTERS="};
  return std::ranges::any_of(kOverrides, [&](auto start) { return entry.starts_with(start); });
}

// Refuses options with which sbatch would not make one job on this cluster and give its id at once.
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

// The task's command inside `agent run`, which keeps its limits and writes its record.
Arguments measured_command(const Launch& launch, const std::string& agent,
                           const std::string& record_path) {
  const ProcessOptions& job = *launch.config->options;
  Arguments command{agent, "run", "--json", "--output", record_path};
  const auto add = [&](const char* option, std::string value) {
    command.insert(command.end(), {option, std::move(value)});
  };
  const auto seconds = [](Seconds time) { return fmt::format("{:f}", time.count()); };
  add("--interval", seconds(job.monitoring.interval));
  add("--history", std::to_string(job.monitoring.enabled ? job.monitoring.history : 0));
  if (job.execution_timeout) {
    add("--timeout", seconds(*job.execution_timeout));
    add("--kill-after", seconds(job.kill_timeout));
  }
  if (launch.memory_limit) add("--max-memory", std::to_string(*launch.memory_limit));
  command.emplace_back("--");
  command.insert(command.end(), launch.config->command.begin(), launch.config->command.end());
  return command;
}

}  // namespace

Arguments sbatch_options(const TaskConfig& task, const Amounts& grant) {
  Arguments options{"--nodes=1", "--ntasks=1"};
  std::vector<std::string> licences;
  for (const auto& [resource, amount] : grant) {
    if (amount == 0) continue;
    if (resource == kCpuSlots)
      options.push_back(fmt::format("--cpus-per-task={}", amount));
    else if (resource == kGpu)
      options.push_back(fmt::format("--gres=gpu:{}", amount));
    else if (resource == kMemoryMb)
      options.push_back(fmt::format("--mem={}M", amount + added_for_agent(task)));
    else
      licences.push_back(fmt::format("{}:{}", resource, amount));
  }
  if (!licences.empty()) options.push_back("--licenses=" + join(licences, ","));
  // Slurm's time limit is a little later than ours, which gives the better record. Where a
  // partition does not allow that much, --time-min lets Slurm cut the margin.
  if (const auto& timeout = task.options->execution_timeout) {
    const auto minutes = [](Seconds time) {
      return std::chrono::ceil<std::chrono::minutes>(time).count();
    };
    options.push_back(fmt::format("--time={}", minutes(*timeout + task.options->kill_timeout) + 1));
    options.push_back(fmt::format("--time-min={}", minutes(*timeout)));
  }
  return options;
}

std::optional<Amount> less_memory(const Launch& launch, Amount largest_node_mb) {
  const Amount asked = amount_of(launch.grant, kMemoryMb);
  const Amount declared = amount_of(launch.config->resources, kMemoryMb);
  if (asked <= declared) return std::nullopt;
  const Amount fitting = largest_node_mb - added_for_agent(*launch.config);
  return std::max(declared, fitting > 0 && fitting < asked ? fitting : asked * 7 / 8);
}

std::string job_name_stem(const TaskConfig& task) {
  std::string id = task.id.substr(0, 40);
  std::ranges::replace_if(
      id, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '-'; }, '_');
  return fmt::format("{}.{:016x}.", id, task_digest(task).value());
}

// A job enters its working folder before it looks for the agent.
SlurmSubmitter::SlurmSubmitter(SlurmOptions options) : options_(std::move(options)) {
  std::error_code ignored;
  if (options_.agent.find('/') != std::string::npos)
    options_.agent = std::filesystem::absolute(options_.agent, ignored);
}

// `variables` go on top of ours. They are not Command::variables, whose PATH would find the client.
Command SlurmSubmitter::client(Arguments arguments, Variables variables) const {
  if (options_.user) variables.merge(login_variables(*options_.user));
  variables.merge(our_variables());
  variables.erase("CUDA_VISIBLE_DEVICES");  // Only Slurm knows which GPUs are the job's.
  auto entries = environment_entries(variables);
  std::erase_if(entries, overrides_slurm);
  return {
      .arguments = std::move(arguments), .user = options_.user, .environment = std::move(entries)};
}

Arguments SlurmSubmitter::sbatch_for(const TaskConfig& task, const Amounts& grant) const {
  Arguments arguments = sbatch_options(task, grant);
  // Our --time-min could be more than the user's own --time, which sbatch would refuse.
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
  const ProcessOptions& options = *launch.config->options;
  Variables variables = TRY(launch.all_variables(options_.user));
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
  return client(std::move(arguments), std::move(variables));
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
