#include "daemon/app/readiness.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "protocol/channel.h"

namespace tidemark {
namespace {

// The protocol of sd_notify(3).
Status notify_manager(const std::string& path, std::string_view state) {
  sockaddr_un address = TRY(socket_address(path));
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (sendto(sender.get(), state.data(), state.size(), 0, reinterpret_cast<sockaddr*>(&address),
             length) < 0)
    return fail_errno("cannot tell the service manager at {}", path);
  return {};
}

}  // namespace

void announce_readiness() {
  const std::string path = environment("NOTIFY_SOCKET");
  if (path.empty()) return;
  if (const Status told = notify_manager(path, "READY=1"); !told) log_error(told.error().message);
}

}  // namespace tidemark
