// Looks up users, and takes on their rights: for a moment, or for good.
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

// Takes a name or a number. A static program has no NSS, so this asks getent and id, which do.
Result<User> find_user(const std::string& name);

// The user and group that a job or a DAG's task is to run as. Either name may be empty. Gives
// nothing if we need not change to another user.
Result<std::optional<User>> find_identity(const std::string& user, const std::string& group);

// The user who called sudo to run this program. Gives nothing inside a root shell or script.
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

// Reads a job's env file with the rights of `user`. An empty path has no variables.
Result<Variables> read_env_file(const std::string& path, const std::optional<User>& user);

// For the daemon's children that read untrusted input. Becomes `user`, if given, and gives up every
// privilege for good. It also hides our memory, which holds secrets, from that user's processes.
Status give_up_privileges(const std::optional<ChildUser>& user);

}  // namespace tidemark
