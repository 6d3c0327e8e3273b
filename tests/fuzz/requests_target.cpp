// The whole daemon, on a thread of this process so that its branches guide the fuzzer. It has no
// jobs, no port and no capabilities. Its state lasts from one input to the next.
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "daemon/app/daemon.h"
#include "fuzz/targets.h"
#include "protocol/channel.h"

namespace tidemark::fuzz {
namespace {

constexpr Seconds kPatience{60};

class OwnDaemon {
 public:
  OwnDaemon() {
    std::thread(serve).detach();
    // It closes all descriptors as it starts, so we open none until it listens.
    for (const Instant deadline = now() + kPatience; !std::filesystem::exists(path());) {
      require(now() < deadline);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    while (!connect_to(path())) std::this_thread::yield();
  }
  OwnDaemon(const OwnDaemon&) = delete;
  OwnDaemon& operator=(const OwnDaemon&) = delete;
  // A thread_local one ends the process before any static is destroyed under the daemon's threads.
  ~OwnDaemon() { _exit(0); }

  static std::string path() { return own_folder() + "/socket"; }

 private:
  static void serve() {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, 2> none{};
    require(syscall(SYS_capset, &header, none.data()) == 0);
    const std::string config = write_own_file("daemon.yaml", R"(
socket: socket
state: {path: state, maxRunsPerJob: 5}
web: {listen: []}
checkEvery: 1s
pool: {cpu_slots: 2, gpu: 2}
batchPools: [{name: farm, source: report, queuePrefix: q}]
watch: [{name: a, schedule: every 1s, grace: 0, expect: done, budget: {cpu: 1, memory: 1M}}]
)");
    fmt::print(stderr, "{}\n", run_daemon(config).message);
    std::abort();
  }
};

Message next_reply(Channel& channel) {
  const Instant deadline = now() + kPatience;
  while (true) {
    auto message = channel.take().value();
    if (message && message->status) return *std::move(message);
    if (message) continue;
    wait_readable({channel.fd()}, deadline);  // The fuzzer's alarm may end the wait early.
    require(now() < deadline && channel.fill().has_value());
  }
}

// Each question gets one reply, and the connection lasts. Gives the status of the reply.
std::optional<unsigned> converse(Channel& channel, Json message) {
  static Count id = 0;
  message["id"] = ++id;
  message.erase("bytes");
  const std::string line = dump(message);
  // The daemon hangs up on a line that is no message, which is the business of framing().
  const auto envelope = from_json<Envelope>(line);
  if (!envelope) return {};
  channel.queue({line + '\n'});
  require(channel.flush().has_value());
  if (!envelope->ask) return {};
  const Message reply = next_reply(channel);
  require(reply.id == id);
  if (reply.status >= 400U) require(Json::parse(reply.body).at("error").is_string());
  return reply.status;
}

}  // namespace

// Each line is a message, and all go over one connection.
void requests(std::string_view input) {
  static thread_local const OwnDaemon daemon;
  Channel channel(connect_to(OwnDaemon::path()).value(), Channel::Trust::full);
  for (const std::string_view line : split(input, "\n"))
    // Only the daemon's own children are shims, and it would signal us as one.
    if (auto message = json_in(line);
        message && message->is_object() && json_field(*message, "tell") != "shim")
      converse(channel, *std::move(message));
  // Nothing that was stored spoils what everyone reads.
  static std::size_t turn = 0;
  constexpr std::array kListings{"jobs",   "metrics",     "alerts", "pool",
                                 "queues", "batch_pools", "fleet"};
  const Json question{{"ask", kListings.at(turn++ % kListings.size())}};
  require(converse(channel, question) == 200U);
}

}  // namespace tidemark::fuzz
