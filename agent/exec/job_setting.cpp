#include "exec/job_setting.h"

#include <unistd.h>

#include "base/files.h"
#include "config/text/env_file.h"

namespace tidemark {

Result<std::optional<User>> find_identity(const std::string& user, const std::string& group) {
  if (user.empty() && group.empty()) return std::nullopt;
  User found = TRY(find_user(user.empty() ? std::to_string(geteuid()) : user));
  if (!group.empty()) found.gid = TRY(find_group(group));
  if (geteuid() == 0) return found;
  if (found.uid == geteuid() && found.gid == getegid()) return std::nullopt;
  return fail("only root can run a job as another user or group");
}

Result<Variables> read_env_file(const std::string& path, const std::optional<User>& user) {
  if (path.empty()) return Variables();
  const ActingAs acting = TRY(ActingAs::begin(user));
  const std::string text = TRY(read_file(path));
  return parse_env_file(text, path);
}

}  // namespace tidemark
