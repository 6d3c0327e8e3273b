#include "exec/user.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <limits>
#include <ranges>

#include "config/text/environment.h"
#include "exec/subprocess.h"

namespace tidemark {
namespace {

// The fields of an entry of the database "passwd" or "group", including the empty ones.
std::vector<std::string> entry_fields(const char* database, const std::string& name) {
  const std::string line = output_of({"/usr/bin/getent", "--", database, name}).value_or("");
  std::vector<std::string> fields;
  for (const auto field : std::views::split(trim(line), ':'))
    fields.emplace_back(field.begin(), field.end());
  return fields;
}

// sudo's variables are also inherited by everything under a root shell or script.
bool started_by_sudo() {
  const std::string command = environment("SUDO_COMMAND");
  const std::filesystem::path program = command.substr(0, command.find(' '));
  return program.empty() || program.filename() == program_invocation_short_name ||
         read_file(fmt::format("/proc/{}/comm", getppid())).value_or("").starts_with("sudo");
}

Result<gid_t> find_group(const std::string& name) {
  const auto fields = entry_fields("group", name);
  const auto gid = to_number<gid_t>(fields.size() >= 3 ? fields[2] : name);
  if (!gid || *gid == std::numeric_limits<gid_t>::max())
    return fail("there is no group '{}'", name);
  return *gid;
}

}  // namespace

Result<User> find_user(const std::string& name) {
  const auto fields = entry_fields("passwd", name);
  const bool found = fields.size() >= 7;
  const auto uid = to_number<uid_t>(found ? fields[2] : name);
  const auto gid = to_number<gid_t>(found ? fields[3] : name);
  // To the calls that set ids, -1 means no change.
  if (!uid || !gid || *uid == std::numeric_limits<uid_t>::max())
    return fail("there is no user '{}'", name);
  if (!found) return User{.name = name, .uid = *uid, .gid = *gid, .home = "/"};

  User user{.name = fields[0], .uid = *uid, .gid = *gid, .home = fields[5]};
  const std::string groups = TRY(output_of({"/usr/bin/id", "-G", "--", user.name}));
  for (const auto group : split(groups))
    user.groups.push_back(to_number<gid_t>(group).value_or(*gid));
  return user;
}

Result<std::optional<User>> find_identity(const std::string& user, const std::string& group) {
  if (user.empty() && group.empty()) return std::nullopt;
  User found = TRY(find_user(user.empty() ? std::to_string(geteuid()) : user));
  if (!group.empty()) found.gid = TRY(find_group(group));
  if (geteuid() == 0) return found;
  if (found.uid == geteuid() && found.gid == getegid()) return std::nullopt;
  return fail("only root can run a job as another user or group");
}

Result<std::optional<User>> sudo_caller() {
  const std::string uid = environment("SUDO_UID");
  if (geteuid() != 0 || uid.empty() || uid == "0" || !started_by_sudo()) return std::nullopt;
  User user = TRY(find_user(uid));
  user.gid = to_number<gid_t>(environment("SUDO_GID")).value_or(user.gid);
  return user;
}

// Raw system calls change only this thread. The C library's would also take the rights of a thread
// that is starting a command.
Result<ActingAs> ActingAs::begin(const std::optional<User>& user) {
  ActingAs acting;
  if (!user) return acting;
  std::vector<gid_t> groups(getgroups(0, nullptr));
  groups.resize(getgroups(static_cast<int>(groups.size()), groups.data()));
  acting.own_ = {.uid = geteuid(), .gid = getegid(), .groups = std::move(groups)};
  if (syscall(SYS_setgroups, user->groups.size(), user->groups.data()) != 0 ||
      syscall(SYS_setresgid, -1, user->gid, -1) != 0 ||
      syscall(SYS_setresuid, -1, user->uid, -1) != 0)
    return fail_errno("cannot act as {}", user->name);
  return acting;
}

ActingAs::~ActingAs() {
  if (own_ && syscall(SYS_setresuid, -1, own_->uid, -1) == 0 &&
      syscall(SYS_setresgid, -1, own_->gid, -1) == 0)
    syscall(SYS_setgroups, own_->groups.size(), own_->groups.data());
}

Result<Variables> read_env_file(const std::string& path, const std::optional<User>& user) {
  if (path.empty()) return Variables();
  const ActingAs acting = TRY(ActingAs::begin(user));
  const std::string text = TRY(read_file(path));
  return parse_env_file(text, path);
}

Status give_up_privileges(const std::optional<ChildUser>& user) {
  if (user && (setgroups(0, nullptr) != 0 || setresgid(user->gid, user->gid, user->gid) != 0 ||
               setresuid(user->uid, user->uid, user->uid) != 0))
    return fail_errno("cannot become user {}", user->uid);
  // A daemon that is not root may hold capabilities, and we inherit the ambient ones.
  __user_cap_header_struct self{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (syscall(SYS_capset, &self, none.data()) != 0) return fail_errno("cannot drop capabilities");
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0)
    return fail_errno("cannot give up privileges");
  return {};
}

}  // namespace tidemark
