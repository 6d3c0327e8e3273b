#include "daemon/jobs/shim_starter.h"

#include <fcntl.h>
#include <pwd.h>

#include "exec/spawn.h"

namespace tidemark {
namespace {

// A shim inherits only these variables, which describe our own user. A job may name another user.
const std::vector<std::string>& shim_environment() {
  static const std::vector<std::string> variables = [] {
    const passwd* self = getpwuid(geteuid());
    return environment_entries(
        {{"HOME", self != nullptr ? self->pw_dir : "/"},
         {"USER", self != nullptr ? self->pw_name : std::to_string(geteuid())}});
  }();
  return variables;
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
  // The shim inherits our blocked signals, so a SIGTERM that comes early waits for it.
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

}  // namespace tidemark
