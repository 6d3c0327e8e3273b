#include <algorithm>
#include <cctype>
#include <chrono>

#include "base/text.h"
#include "dag/slurm/slurm_submitter.h"
#include "dag/state/history.h"

namespace tidemark {
namespace {

// Slurm may kill a job at its --mem, and `agent run` is part of the job.
constexpr Amount kMbForAgent = 64;

Amount added_for_agent(const TaskConfig& task) {
  return task.resources.contains(kMemoryMb) ? 0 : kMbForAgent;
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
  // A little later than our own limit, which gives the better record. Where a partition does not
  // allow that much, --time-min lets Slurm cut the margin.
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

Arguments measured_command(const Launch& launch, const std::string& agent,
                           const std::string& record_path) {
  const JobConfig& job = *launch.config->options;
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

std::string job_name_stem(const TaskConfig& task) {
  std::string id = task.id.substr(0, 40);
  std::ranges::replace_if(
      id, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '-'; }, '_');
  return fmt::format("{}.{:016x}.", id, task_digest(task).value());
}

}  // namespace tidemark
