// tidemark-pam USER: prints what cron's PAM session would give that user's job. PAM needs shared
// libraries, which the static `agent` cannot load. exec/shim/shim.cpp reads the output.
//
// NUL ends each entry. The first is the nice value, and then the soft and the hard limit of each
// resource in turn. The rest are the variables, as NAME=value.
#include <security/pam_appl.h>
#include <sys/resource.h>
#include <syslog.h>
#include <unistd.h>

#include <cstdlib>

#include "base/files.h"

namespace tidemark {
namespace {

// Our own stack: /etc/pam.d/cron is removed with cron, and may open a session that must be closed.
constexpr std::string_view kStack = R"(
session required pam_permit.so
session optional pam_env.so
session optional pam_env.so envfile=/etc/locale.conf
session optional pam_env.so envfile=/etc/default/locale
session {} pam_limits.so
)";

std::string describe_session(pam_handle_t* session) {
  std::string text = std::to_string(getpriority(PRIO_PROCESS, 0));
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    text += fmt::format(" {} {}", limit.rlim_cur, limit.rlim_max);
  }
  text += '\0';
  for (char* const* entry = pam_getenvlist(session); entry != nullptr && *entry != nullptr; ++entry)
    (text += *entry) += '\0';
  return text;
}

Status print_session(const char* user) {
  // Only root can raise a limit, so for anyone else that is no reason not to run the job.
  const Fd stack = TRY(file_holding(fmt::format(kStack, geteuid() == 0 ? "required" : "optional")));
  setlogmask(LOG_MASK(LOG_EMERG));  // Keeps PAM from logging each missing file at every run.
  const pam_conv no_questions{
      .conv = [](int, const pam_message**, pam_response**, void*) { return PAM_CONV_ERR; }};
  pam_handle_t* session = nullptr;
  int outcome = pam_start_confdir(std::to_string(stack.get()).c_str(), user, &no_questions,
                                  "/proc/self/fd", &session);
  if (outcome == PAM_SUCCESS) outcome = pam_open_session(session, PAM_SILENT);
  // A user with only a number has no entry in limits.conf.
  if (outcome != PAM_SUCCESS && outcome != PAM_USER_UNKNOWN)
    return fail("{}", pam_strerror(session, outcome));
  return write_all(STDOUT_FILENO, describe_session(session));
}

}  // namespace
}  // namespace tidemark

int main(int count, char** arguments) {
  const tidemark::Status printed = count == 2 ? tidemark::print_session(arguments[1])
                                              : tidemark::fail("only a shim starts this");
  if (!printed) std::ignore = tidemark::write_all(STDERR_FILENO, printed.error().message + '\n');
  _exit(printed ? EXIT_SUCCESS : EXIT_FAILURE);  // The session's limits may allow nothing more.
}
