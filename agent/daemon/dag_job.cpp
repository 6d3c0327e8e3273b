#include "daemon/dag_job.h"

#include "config/dag_wire.h"

namespace tidemark {

JobConfig job_of_dag(const DagConfig& dag, const std::string& agent, const StateFolder& state) {
  constexpr Seconds kTimeToWindUp{5};
  JobConfig job = dag.job;
  job.command = {agent, "dag", "run", "--from-daemon"};
  if (job.user.empty()) job.command.insert(job.command.end(), {"--state-folder", state.learned()});
  job.input = encode_dag(dag);
  for (const TaskConfig& task : dag.tasks)
    job.kill_timeout = std::max(job.kill_timeout, task.options->kill_timeout);
  job.kill_timeout += kTimeToWindUp;
  return job;
}

JsonText describe_graph(const DagConfig& dag) {
  const auto describe_task = [redactor = dag.job.redactor()](const TaskConfig& task) {
    return JsonText::object({{"id", task.id},
                             {"command", redactor.arguments(task.command)},
                             {"depends_on", task.depends_on},
                             {"resources", task.resources},
                             {"cost", task.cost}});
  };
  return JsonText::object(
      {{"fail_fast", dag.fail_fast}, {"tasks", JsonText::array(dag.tasks, describe_task)}});
}

}  // namespace tidemark
