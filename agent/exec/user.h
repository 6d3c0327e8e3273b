#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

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

}  // namespace tidemark
