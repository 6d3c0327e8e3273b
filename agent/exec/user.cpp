#include "exec/user.h"

#include <grp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <limits>

#include "base/files.h"
#include "base/text.h"
#include "exec/subprocess.h"

namespace tidemark {
namespace {

// An empty password or comment still is a field.
std::vector<std::string> passwd_fields(std::string_view line) {
  std::vector<std::string> fields(1);
  for (const char letter : trim(line)) {
    if (letter == ':')
      fields.emplace_back();
    else
      fields.back() += letter;
  }
  return fields;
}

// sudo's variables are also inherited by everything under a root shell or script.
bool started_by_sudo() {
  const std::string command = environment("SUDO_COMMAND");
  const std::filesystem::path program = command.substr(0, command.find(' '));
  return program.empty() || program.filename() == program_invocation_short_name ||
         read_file(fmt::format("/proc/{}/comm", getppid())).value_or("").starts_with("sudo");
}

}  // namespace

Result<User> find_user(const std::string& name) {
  const auto fields =
      passwd_fields(output_of({"/usr/bin/getent", "--", "passwd", name}).value_or(""));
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

Result<gid_t> find_group(const std::string& name) {
  const auto fields =
      passwd_fields(output_of({"/usr/bin/getent", "--", "group", name}).value_or(""));
  const auto gid = to_number<gid_t>(fields.size() >= 3 ? fields[2] : name);
  if (!gid || *gid == std::numeric_limits<gid_t>::max())
    return fail("there is no group '{}'", name);
  return *gid;
}

Result<std::optional<User>> sudo_caller() {
  const std::string uid = environment("SUDO_UID");
  if (geteuid() != 0 || uid.empty() || uid == "0" || !started_by_sudo()) return std::nullopt;
  User user = TRY(find_user(uid));
  user.gid = to_number<gid_t>(environment("SUDO_GID")).value_or(user.gid);
  return user;
}

// The C library would change every thread, and one that is starting a command needs its rights.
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

}  // namespace tidemark
