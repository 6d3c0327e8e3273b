#include "daemon/jobs/dag_job.h"

namespace tidemark {
namespace {

// Another user's runner is told only the secrets that its tasks are given anyway. The shim hides
// the others.
std::string encode_for_user(DagConfig dag) {
  auto secrets = std::exchange(dag.job.secrets, {});
  const std::string given = encode_dag(dag);
  const auto as_sent = [](const std::string& secret) {
    const std::string quoted = to_json(secret, JsonStyle::bytes);
    return quoted.substr(1, quoted.size() - 2);
  };
  std::erase_if(secrets, [&](const std::string& secret) {
    return given.find(as_sent(secret)) == std::string::npos;
  });
  dag.job.secrets = std::move(secrets);
  return encode_dag(dag);
}

}  // namespace

JobConfig job_of_dag(const DagConfig& dag, const std::string& agent, const StateFolder& state) {
  constexpr Seconds kTimeToWindUp{5};
  JobConfig job = dag.job;
  job.command = {agent, "dag", "run", "--from-daemon"};
  if (job.user.empty()) job.command.insert(job.command.end(), {"--state-folder", state.learned()});
  job.input = job.user.empty() ? encode_dag(dag) : encode_for_user(dag);
  for (const TaskConfig& task : dag.tasks)
    job.kill_timeout = std::max(job.kill_timeout, task.options->kill_timeout);
  job.kill_timeout += kTimeToWindUp;
  return job;
}

}  // namespace tidemark
