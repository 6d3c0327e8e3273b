#include "exec/shim/pam_session.h"

#include "base/files.h"
#include "base/text.h"
#include "exec/subprocess.h"

namespace tidemark {

Status add_pam_session(Command& command, const std::string& user) {
  const auto printed = output_of({TRY(find_program("tidemark-pam")), user});
  const auto entries = printed ? split(*printed, {"\0", 1}) : std::vector<std::string_view>();
  if (entries.empty()) return fail("cannot give {} the limits of /etc/security/limits.conf", user);
  const auto numbers = split(entries.front());
  command.nice = to_number<int>(numbers.front());
  for (std::size_t i = 1; i + 1 < numbers.size(); i += 2)
    command.resource_limits.push_back({to_number<rlim_t>(numbers[i]).value_or(RLIM_INFINITY),
                                       to_number<rlim_t>(numbers[i + 1]).value_or(RLIM_INFINITY)});
  command.variables.merge(parse_environment(entries));
  return {};
}

}  // namespace tidemark
