#include "daemon/jobs/shim_starter.h"

#include <fcntl.h>
#include <pwd.h>

#include "exec/spawn.h"

namespace tidemark {
namespace {

// All that a shim inherits. It is our own user's unless the job names another.
const std::vector<std::string>& shim_environment() {
  static const std::vector<std::string> variables = [] {
    const passwd* self = getpwuid(geteuid());
    return environment_entries(
        {{"HOME", self != nullptr ? self->pw_dir : "/"},
         {"USER", self != nullptr ? self->pw_name : std::to_string(geteuid())}});
  }();
  return variables;
}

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

Result<pid_t> ShimStarter::start(const JobConfig& job, ShimOrders orders,
                                 const std::vector<int>& descriptors) const {
  orders.socket = socket_;
  orders.open_files = open_files_;
  orders.user = job.user;
  orders.group = job.group;
  orders.env_file = job.env_file;
  orders.directory = job.working_directory;
  orders.has_pam_session = job.has_pam_session;
  orders.variables.merge(job.environment.variables());
  if (!job.name.empty()) orders.variables["TIDEMARK_JOB_NAME"] = job.name;
  orders.expect = job.watch.expect.value_or("");
  orders.redact = job.redact;
  orders.secrets = job.secrets;
  orders.task_env_files = job.task_env_files;
  const Fd input = TRY(file_holding(to_json(orders, JsonStyle::bytes)));
  // A job's shim outlives us, and must not keep our log open.
  const Fd nowhere = TRY(open_file("/dev/null", O_RDWR));
  const int log = orders.run ? nowhere.get() : STDERR_FILENO;
  // It inherits our blocked signals, so a SIGTERM that comes early waits for it.
  Command command{.arguments = {agent_, "shim", job.name},
                  .descriptors = {input.get(), log, log},
                  .environment = shim_environment(),
                  .directory = "/",
                  .own_session = true};
  for (const int fd : descriptors) command.descriptors.push_back(fd >= 0 ? fd : nowhere.get());
  const Child shim = TRY(spawn(command));
  if (shim.exec_error) return tl::unexpected(*shim.exec_error);
  return shim.pid;
}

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
