#include "gateway/statsd/statsd.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>

#include "base/files.h"

namespace tidemark {
namespace {

template <typename Value>
std::string statsd_line(std::string_view prefix, std::string_view name, Value value,
                        std::string_view type) {
  std::string metric = fmt::format("{}.{}", prefix, name);
  const auto is_syntax = [](unsigned char byte) {
    return byte <= ' ' || byte == ':' || byte == '|';
  };
  std::ranges::replace_if(metric, is_syntax, '_');
  return fmt::format("{}:{}|{}\n", metric, value, type);
}

std::string milliseconds(Seconds time) { return fmt::format("{:.3f}", time.count() * 1000); }

}  // namespace

std::string statsd_start(std::string_view prefix) { return statsd_line(prefix, "start", 1, "g"); }

std::string statsd_stop(std::string_view prefix, const RunRecord& run) {
  std::string lines = statsd_line(prefix, "stop", 1, "g") +
                      statsd_line(prefix, "success", run.outcome == Outcome::success ? 1 : 0, "g");
  if (run.duration) lines += statsd_line(prefix, "duration", milliseconds(*run.duration), "ms");
  if (const auto cpu = run.used(&Resources::cpu_total_seconds))
    lines += statsd_line(prefix, "cpu", milliseconds(*cpu), "ms");
  if (const auto rss = run.used(&Resources::max_rss_bytes))
    lines += statsd_line(prefix, "max_rss", *rss, "g");
  return lines;
}

Status send_datagram(const StatsdSink& sink, std::string_view datagram) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int code =
          getaddrinfo(sink.host.c_str(), std::to_string(sink.port).c_str(), &wanted, &found))
    return fail("cannot resolve {}: {}", sink.host, gai_strerror(code));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  // Nothing tells us which address listens, and statsd servers default to IPv4.
  const addrinfo* address = found;
  while (address != nullptr && address->ai_family != AF_INET) address = address->ai_next;
  if (address == nullptr) address = owned.get();
  const Fd sender(socket(address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!sender || sendto(sender.get(), datagram.data(), datagram.size(), 0, address->ai_addr,
                        address->ai_addrlen) < 0)
    return fail_errno("cannot send to {}", sink.host);
  return {};
}

}  // namespace tidemark
