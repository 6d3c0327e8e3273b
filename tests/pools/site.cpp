#include "pools/site.h"

#include <csignal>

namespace tidemark::test {
namespace {

std::string in_quotes(const std::string& text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + '\'';
}

}  // namespace

Site::Site(const std::string& launcher)
    : holder_(
          fmt::format(R"(exec {}/{} sh -c 'echo $$; echo "$PATH"; echo "$SLURM_CONF"; exec cat')",
                      in_quotes(TIDEMARK_POOL_SCRIPTS), launcher),
          folder_.path(), Terminal::no),
      pid_(holder_.read_line()) {
  const std::string path = holder_.read_line();
  enter_ = fmt::format(
      "exec nsenter --target {} --net --uts --mount env -u http_proxy -u https_proxy "
      "-u HTTPS_PROXY -u ALL_PROXY -u all_proxy PATH={} SLURM_CONF={} sh -c ",
      pid_, in_quotes(path), in_quotes(holder_.read_line()));
}

Site::~Site() {
  try {
    if (daemon_) stop_daemon();
    holder_.finish();
    const std::string log = folder_.read("daemon.log");
    EXPECT_THAT(log, testing::Not(testing::ContainsRegex("Sanitizer|runtime error|token-0123")));
    if (testing::Test::HasFailure()) std::cerr << log;
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

Running Site::start(const std::string& script) const {
  return {enter_ + in_quotes(fmt::format("cd {} || exit\n{}", in_quotes(folder_.path()), script)),
          folder_.path(), Terminal::no};
}

void Site::must(const std::string& script) const {
  const Finished run = shell(script);
  EXPECT_EQ(run.status, 0) << script << '\n' << run.err;
}

Json Site::json_of(const std::string& script) const {
  const Finished run = shell(script);
  return run.status == 0 ? Json::parse(run.out) : Json{{"error", run.err}};
}

void Site::start_daemon(const std::string& config, const std::string& web) {
  const std::string plain = fmt::format("reporterTokens: {{farm: {}}}", kReporterToken);
  folder_.write(
      "config.yaml",
      fmt::format("socket: {0}/agent.sock\nstate: {{path: {0}/state/own}}\n"
                  "web: {{authToken: {1}, {2}}}\n{3}\n",
                  folder_.path().string(), kAdminToken, web.empty() ? plain : web, config));
  daemon_.emplace(
      enter_ + in_quotes(fmt::format("cd {} && exec agent daemon -c config.yaml 2>>daemon.log",
                                     in_quotes(folder_.path()))),
      folder_.path(), Terminal::no);
  ASSERT_TRUE(
      eventually([&] { return !is_running(daemon_pid()) || shell("agent jobs").status == 0; }));
  ASSERT_TRUE(is_running(daemon_pid())) << folder_.read("daemon.log");
}

void Site::stop_daemon() {
  kill(daemon_pid(), SIGTERM);
  EXPECT_EQ(daemon_->finish().status, 0);
  daemon_.reset();
}

Finished Site::http(const std::string& path, const std::string& options,
                    const std::string& token) const {
  return shell(fmt::format(
      "curl -s -w '%{{stderr}}%{{http_code}}' --oauth2-bearer '{}' {} '127.0.0.1:9745{}'", token,
      options, path));
}

int Site::post(const std::string& path, const std::string& body, const std::string& token) const {
  folder_.write("body", body);
  return std::stoi(http(path, "--json @body", token).err);
}

testing::AssertionResult comes_to(const std::function<Json()>& actual, const Json& expected) {
  Json last;
  const auto matches = [&] {
    last = actual();
    for (const auto& entry : expected.items())
      if (const Json::json_pointer place(entry.key());
          !last.contains(place) || last[place] != entry.value())
        return false;
    return true;
  };
  if (eventually(matches)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << last << "\nlacks some of\n" << expected;
}

}  // namespace tidemark::test
