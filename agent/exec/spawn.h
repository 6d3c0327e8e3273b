// The one way that a command is started.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <csignal>

#include "base/redactor.h"
#include "base/result.h"
#include "base/text.h"
#include "exec/user.h"

namespace tidemark {

Variables our_variables();
// Hides the secrets in our environment, for a command that inherits it.
Redactor redactor_of_our_variables();
// HOME, USER and LOGNAME.
Variables login_variables(const User& user);
// These two convert from and to entries of NAME=value, as exec takes them.
Variables parse_environment(const std::vector<std::string_view>& entries);
std::vector<std::string> environment_entries(const Variables& variables);

// The file name of a command's program, without its folder.
inline std::string program_name(const Arguments& command) {
  return command.front().substr(command.front().rfind('/') + 1);
}

// Whatever is not set here, the command inherits.
struct Command {
  std::vector<std::string> arguments;
  std::optional<User> user;  // An inherited environment gets this user's HOME, USER and LOGNAME.
  std::optional<sigset_t> signal_mask;
  bool ignores_sigchld = false;
  std::vector<int> descriptors;  // To be its 0, 1, 2 and so on. With -1 it inherits that one.
  std::optional<std::vector<std::string>> environment;
  // These go on top of the environment. A PATH among them is searched in place of our own.
  Variables variables;
  std::string directory;                // Entered with the rights of `user`.
  std::vector<rlimit> resource_limits;  // By the number of the resource.
  std::optional<int> nice;
  bool own_session = false;
  bool own_group = false;
  // Sharing our memory until exec is quicker, but leaves our peak in the child's ru_maxrss.
  bool needs_own_maxrss = false;
};

// A child that could not exec has exited with 126, or 127 if there is no such program, as in a
// shell. It must be waited for like any other.
struct Child {
  pid_t pid = 0;
  std::optional<Error> exec_error;
};

inline constexpr int kOwnErrorStatus = 125;

// Returns once the child has called exec. Several threads may call it at once.
Result<Child> spawn(const Command& command);

}  // namespace tidemark
