#include "daemon/fixture.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cmath>

namespace tidemark::test {

// From below the range that the kernel gives to outgoing connections, which could take it.
int free_port() {
  while (true) {
    const auto port = static_cast<std::uint16_t>(10'000 + arc4random_uniform(20'000));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (probe.get() < 0) throw std::runtime_error("cannot open a socket");
    if (bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
      return port;
  }
}

void DaemonTest::configure(const std::string& jobs, const std::string& more) {
  const std::string here = scratch.path();
  scratch.write("config.yaml",
                fmt::format("socket: {0}/agent.sock\nstate: {{path: {0}/state/own}}\n"
                            "web: {{listen: ['{1}'], authToken: {{value: {2}}}}}\n"
                            "defaults: {{workingDirectory: {0}}}\n{3}\njobs: {4}\n",
                            here, address(), kToken, more, jobs));
}

void DaemonTest::start_daemon(const std::string& prefix) {
  daemon_.emplace("exec " + prefix + " agent daemon -c config.yaml 2>>daemon.log", scratch.path(),
                  Terminal::no);
  ASSERT_TRUE(eventually([&] {
    return !is_running(daemon_pid()) ||
           shell("agent jobs").err.find("no daemon answers") == std::string::npos;
  }));
  ASSERT_TRUE(is_running(daemon_pid())) << scratch.read("daemon.log");
}

void DaemonTest::stop_daemon(int signal) {
  signal_daemon(signal);
  EXPECT_EQ(daemon_->finish().status, signal == SIGKILL ? 128 + SIGKILL : 0)
      << scratch.read("daemon.log");
  daemon_.reset();
}

void DaemonTest::TearDown() {
  if (daemon_) stop_daemon(SIGTERM);
  EXPECT_THAT(scratch.read("daemon.log"),
              testing::Not(testing::ContainsRegex("Sanitizer|runtime error|gateway has ended")));
  if (HasFailure()) std::cerr << scratch.read("daemon.log");
}

std::string DaemonTest::mount_small_disk(const char* size) {
  disk_.emplace(fmt::format("mkdir state; exec unshare -m sh -c "
                            "'mount -t tmpfs -o size={},mode=755 none state; echo; exec cat'",
                            size),
                scratch.path(), Terminal::no);
  disk_->read_line();
  return fmt::format("nsenter -m -w -t {} ", disk_->pid());
}

Json DaemonTest::agent(const std::string& arguments) const {
  const Finished run = shell("agent " + arguments + " --json");
  return run.status == 0 ? Json::parse(run.out) : Json{{"error", run.err}};
}

Json DaemonTest::job(const std::string& name) const {
  for (const Json& listed : agent("jobs"))
    if (listed.is_object() && listed["name"] == name) return listed;
  return {};
}

Json DaemonTest::await_runs(const std::string& name, std::size_t count) const {
  if (!eventually([&] { return runs(name).size() >= count; }))
    throw std::runtime_error(
        fmt::format("{} has not {} runs: {}", name, count, agent("runs " + name).dump()));
  return runs(name);
}

Json DaemonTest::run_once(const std::string& name) const {
  const std::size_t before = runs(name).size();
  agent("start " + name);
  return await_runs(name, before + 1).back();
}

std::string DaemonTest::http(const std::string& path, const std::string& options) const {
  return shell(fmt::format("curl -s --noproxy '*' -H 'Authorization: Bearer {}' {} 'http://{}{}'",
                           kToken, options, address(), path))
      .out;
}

double DaemonTest::metric(const std::string& series) const {
  const std::string text = http("/metrics");
  const auto at = text.find("\ntidemark_" + series + ' ');
  return at == std::string::npos ? std::nan("") : std::stod(text.substr(at + series.size() + 11));
}

bool DaemonTest::has_lines(const std::string& file, std::size_t count) const {
  return eventually([&] { return split(scratch.read(file), "\n").size() >= count; });
}

}  // namespace tidemark::test
