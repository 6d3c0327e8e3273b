#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "protocol/orders.h"

namespace tidemark {

struct User {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string home;
};

// By name or number. The program is static, so it asks getent and id, which know LDAP users too.
Result<User> find_user(const std::string& name);

Result<gid_t> find_group(const std::string& name);

// Who called sudo to run this program. Inside a root shell or script, root is who runs it.
Result<std::optional<User>> sudo_caller();

// While it lives, this thread opens files with the rights of `user`, if there is one.
class ActingAs {
 public:
  static Result<ActingAs> begin(const std::optional<User>& user);
  ActingAs(ActingAs&& other) noexcept : own_(std::exchange(other.own_, std::nullopt)) {}
  ActingAs& operator=(ActingAs&&) = delete;
  ~ActingAs();

 private:
  ActingAs() = default;
  std::optional<User> own_;
};

// For the daemon's children that read what others wrote.

// Becomes that user, if there is one, and gives up every privilege for good. It also hides our
// memory, which holds secrets, from others of the same user.
Status give_up_privileges(const std::optional<ChildUser>& user);

// As whom a job or a DAG's task runs, and with what variables.

// Either name may be empty. Gives nothing if there is no one to become.
Result<std::optional<User>> find_identity(const std::string& user, const std::string& group);

// It is read with the rights of `user`. An empty path has no variables.
Result<Variables> read_env_file(const std::string& path, const std::optional<User>& user);

}  // namespace tidemark
