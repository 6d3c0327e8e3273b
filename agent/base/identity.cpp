#include "base/identity.h"

#include <arpa/inet.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "tidemark/letter_case.h"

namespace tidemark {

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::string boot_id() { return read_file("/proc/sys/kernel/random/boot_id").value_or(""); }

bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "::1" || host == "[::1]" || equal_ignoring_case(host, "localhost") ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

std::string random_token() {
  std::string token;
  for (int word = 0; word < 8; ++word) token += fmt::format("{:08x}", arc4random());
  return token;
}

std::string new_run_id() {
  return fmt::format("{:011x}{:08x}", static_cast<Count>(unix_time(wall_clock()) * 1e3),
                     arc4random());
}

std::string new_ordered_id(Moment time) {
  static thread_local std::int64_t last = 0;
  last = std::max(last + 1, static_cast<std::int64_t>(unix_time(time) * 1e6));
  return fmt::format("{:014x}", last);
}

}  // namespace tidemark
