#include "exec/confine.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace tidemark {
namespace {

Status become_user(uid_t uid, gid_t gid) {
  if (setgroups(0, nullptr) != 0 || setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0)
    return fail_errno("cannot become user {}", uid);
  return {};
}

// A daemon that is not root may hold capabilities, and we inherit the ambient ones.
Status drop_capabilities() {
  __user_cap_header_struct self{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (syscall(SYS_capset, &self, none.data()) != 0) return fail_errno("cannot drop capabilities");
  return {};
}

}  // namespace

Status give_up_privileges(const std::optional<ChildUser>& user) {
  if (user) TRY(become_user(user->uid, user->gid));
  TRY(drop_capabilities());
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0)
    return fail_errno("cannot give up privileges");
  return {};
}

}  // namespace tidemark
