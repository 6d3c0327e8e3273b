#include "programs/gateway/setup.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "exec/confine.h"

namespace tidemark {
namespace {

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace

Setup parse_setup(const Json& message) {
  const Json& given = message.at("setup");
  Setup setup;
  if (!given.at("uid").is_null()) {
    setup.uid = given.at("uid").get<uid_t>();
    setup.gid = given.at("gid").get<gid_t>();
  }
  for (int i = 1; i <= given.at("listeners").get<int>(); ++i)
    setup.listeners.push_back(kCoreFd + i);
  given.at("token").get_to(setup.access.token);
  given.at("read_only_tokens").get_to(setup.access.read_only_tokens);
  for (const auto& [parameter, tokens] : given.at("bound_tokens").items())
    for (const auto& [value, token] : tokens.items())
      setup.access.bound_tokens.push_back({token, {parameter, value}});
  given.at("allowed_hosts").get_to(setup.access.allowed_hosts);
  given.at("version").get_to(setup.version);
  setup.access.host_name = setup.node.host_name = host_name();
  setup.node.daemon = {given.at("core_pid").get<pid_t>(), getpid()};
  if (const Json& tls = given.at("tls"); !tls.is_null())
    setup.tls = {tls.at("certificate").get<std::string>(), tls.at("key").get<std::string>()};
  // Without a listener nobody could read the history.
  if (const Json& history = given.at("node_history");
      !history.is_null() && !setup.listeners.empty()) {
    setup.node.history_interval = Seconds(history.at("interval").get<double>());
    history.at("points").get_to(setup.node.history_points);
  }
  return setup;
}

Status confine(const Setup& setup) {
  TRY(give_up_privileges(setup.uid, setup.gid));
  for (int fd = kCoreFd; fd <= kCoreFd + std::ssize(setup.listeners); ++fd)
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) return fail_errno("cannot use descriptor {}", fd);
  return {};
}

}  // namespace tidemark
