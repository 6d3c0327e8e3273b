#include "exec/spawn.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <sstream>

#include "base/files.h"

namespace tidemark {
namespace {

constexpr int kNotExecutableStatus = 126;
constexpr int kNotFoundStatus = 127;
constexpr std::size_t kMostDescriptors = 64;

// What a child that does not reach its program tells us.
struct ExecFailure {
  int status;
  int code;
};

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// The entries that go on top of the environment.
std::vector<std::string> own_entries(const Command& command) {
  if (!command.user || command.environment) return environment_entries(command.variables);
  Variables variables = command.variables;
  variables.merge(login_variables(*command.user));
  return environment_entries(variables);
}

// The result points into `own` and the environment, since a copy would cost more than all the rest.
std::vector<char*> whole_environment(const Command& command, const std::vector<std::string>& own) {
  const auto given = command.environment ? c_strings(*command.environment) : std::vector<char*>();
  std::vector<char*> whole = c_strings(own);
  whole.pop_back();
  for (char* const* entry = command.environment ? given.data() : environ; *entry != nullptr;
       ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    const auto replaces = [name](const std::string& other) {
      return other.starts_with(name) && other[name.size()] == '=';
    };
    if (std::ranges::none_of(own, replaces)) whole.push_back(*entry);
  }
  whole.push_back(nullptr);
  return whole;
}

// The files to try in turn, or else the one name that execvpe is to look for in our own PATH.
std::vector<std::string> places_of_program(const Command& command) {
  const std::string& name = command.arguments.front();
  const auto path = command.variables.find("PATH");
  if (path == command.variables.end() || name.empty() || name.find('/') != std::string::npos)
    return {name};
  std::vector<std::string> places;
  std::istringstream folders(path->second + ':');
  for (std::string folder; std::getline(folders, folder, ':');)
    places.push_back(fmt::format("{}/{}", folder.empty() ? "." : folder, name));
  return places;
}

// What exec is given, made ready before the fork.
struct Image {
  std::vector<std::string> places;
  std::vector<char*> arguments;
  std::vector<char*> environment;
};

// Returns only if no place would do, with the reason in errno.
void exec(const Image& image) {
  int reason = ENOENT;
  for (const std::string& place : image.places) {
    execvpe(place.c_str(), image.arguments.data(), image.environment.data());
    if (errno == EACCES)
      reason = errno;
    else if (errno != ENOENT && (errno != ENOTDIR || image.places.size() == 1))
      return;
  }
  errno = reason;
}

// Makes `sources` the descriptors 0, 1, 2 and so on. A source within that range is first copied
// above it, so that it is not overwritten before its turn.
bool place_descriptors(const std::vector<int>& sources, int& failure_pipe) {
  const int count = static_cast<int>(sources.size());
  std::array<int, kMostDescriptors> copies{};
  if (count > 0 && failure_pipe >= 0) failure_pipe = fcntl(failure_pipe, F_DUPFD_CLOEXEC, count);
  for (int i = 0; i < count; ++i)
    copies[i] = sources[i] < 0 || sources[i] >= count ? sources[i]
                                                      : fcntl(sources[i], F_DUPFD_CLOEXEC, count);
  for (int i = 0; i < count; ++i)
    if (sources[i] >= 0 && dup2(copies[i], i) < 0) return false;
  return true;
}

// Signals that came while the child was still in our group were meant for us. A Ctrl-Z would stop
// the child before exec, where no shell continues it, and we would wait for ever.
void drop_pending_signals() {
  sigset_t all;
  sigfillset(&all);
  const timespec at_once{};
  for (int dropped = 1; dropped > 0;) dropped = sigtimedwait(&all, nullptr, &at_once);
}

bool prepare_child(const Command& command) {
  if (command.own_session && setsid() < 0) return false;
  if (command.own_group && setpgid(0, 0) != 0) return false;
  if (command.own_session || command.own_group) drop_pending_signals();
  for (std::size_t resource = 0; resource < command.resource_limits.size(); ++resource)
    if (setrlimit(static_cast<int>(resource), &command.resource_limits[resource]) != 0)
      return false;
  if (command.nice && setpriority(PRIO_PROCESS, 0, *command.nice) != 0) return false;
  if (const auto& user = command.user;
      user && (setgroups(user->groups.size(), user->groups.data()) != 0 || setgid(user->gid) != 0 ||
               setuid(user->uid) != 0))
    return false;
  if (!command.directory.empty() && chdir(command.directory.c_str()) != 0) return false;
  if (command.ignores_sigchld && signal(SIGCHLD, SIG_IGN) == SIG_ERR) return false;
  return !command.signal_mask || sigprocmask(SIG_SETMASK, &*command.signal_mask, nullptr) == 0;
}

// The child may share the parent's memory, so it only makes system calls. A failure goes into the
// pipe, if there is one, and else is left in that memory.
[[noreturn]] void become(const Command& command, const Image& image, int failure_pipe,
                         ExecFailure& failure) {
  int status = kOwnErrorStatus;
  if (place_descriptors(command.descriptors, failure_pipe) && prepare_child(command)) {
    exec(image);
    status = errno == ENOENT ? kNotFoundStatus : kNotExecutableStatus;
  }
  failure = {status, errno};
  std::ignore = write(failure_pipe, &failure, sizeof failure);
  _exit(status);
}

// Never inlined, so that the child of vfork can spoil nothing that the caller keeps in registers.
[[gnu::noinline]] pid_t start(const Command& command, const Image& image, int failure_pipe,
                              ExecFailure& failure) {
  // NOLINTBEGIN(*vfork,*Vfork,bugprone-unsafe-functions): posix_spawn cannot do all of this.
  const pid_t pid = failure_pipe >= 0 ? fork() : vfork();
  if (pid == 0) become(command, image, failure_pipe, failure);
  // NOLINTEND(*vfork,*Vfork,bugprone-unsafe-functions)
  // The compiler would otherwise assume that become(), which never returns, leaves `failure` as is.
  asm volatile("" : : "r"(&failure) : "memory");
  return pid;
}

}  // namespace

Variables parse_environment(const std::vector<std::string_view>& entries) {
  Variables variables;
  for (const std::string_view entry : entries)
    if (const auto equals = entry.find('='); equals != std::string_view::npos)
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  return variables;
}

Variables our_variables() {
  std::vector<std::string_view> entries;
  for (char* const* entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return parse_environment(entries);
}

Redactor redactor_of_our_variables() { return Redactor({}, our_variables()); }

Variables login_variables(const User& user) {
  return {{"HOME", user.home}, {"USER", user.name}, {"LOGNAME", user.name}};
}

std::vector<std::string> environment_entries(const Variables& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

Result<Child> spawn(const Command& command) {
  if (command.descriptors.size() > kMostDescriptors) return fail("too many descriptors to pass on");
  Pipe failure_pipe;
  // Another user's process must never run in our memory.
  if (command.user || command.needs_own_maxrss) failure_pipe = TRY(open_pipe());
  ExecFailure failure{};
  const auto own = own_entries(command);
  const Image image{places_of_program(command), c_strings(command.arguments),
                    whole_environment(command, own)};
  const pid_t pid = start(command, image, failure_pipe.writer.get(), failure);
  if (pid < 0) return fail_errno("cannot start {}", command.arguments.front());

  failure_pipe.writer = {};
  if (failure_pipe.reader)
    std::ignore = TEMP_FAILURE_RETRY(read(failure_pipe.reader.get(), &failure, sizeof failure));
  if (failure.status == 0) return Child{pid};
  errno = failure.code;
  const bool unprepared = failure.status == kOwnErrorStatus;
  const std::string place =
      unprepared && !command.directory.empty() ? " in " + command.directory : "";
  return Child{pid, fail_errno("cannot {} {}{}", unprepared ? "prepare to run" : "run",
                               command.arguments.front(), place)
                        .value()};
}

}  // namespace tidemark
