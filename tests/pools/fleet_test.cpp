// Daemons that report to each other over TLS, each in a network namespace.
#include <array>

#include "pools/site.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class ThreeDaemons : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    for (auto& site : sites) site.emplace();
    // The bridge is on a host of its own, so that any node can be unplugged.
    hub.emplace().must("ip link add name switch up type bridge");
    for (std::size_t i = 0; i < sites.size(); ++i) plug_in(i);
    hub->must(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=fleet "
        "-addext subjectAltName=IP:10.0.0.10,IP:10.0.0.11,IP:10.0.0.12 -keyout key.pem "
        "-out certificate.pem && chmod 600 *.pem");
  }

  void plug_in(std::size_t i) {
    hub->must(
        fmt::format("ip link add name port{0} type veth peer name wire netns {1} && "
                    "ip link set port{0} master switch up",
                    i, sites.at(i)->pid()));
    sites.at(i)->must(
        fmt::format("ip address add 10.0.0.1{}/24 dev wire && ip link set wire up", i));
  }

  static std::string token_of(std::size_t i) { return fmt::format("node{}s-token-0123456789", i); }

  void start_daemon(std::size_t self, const std::string& jobs) {
    Site& site = *sites.at(self);
    for (const char* name : {"certificate.pem", "key.pem"})
      site.folder().write(name, hub->folder().read(name));
    site.must("chmod 600 *.pem");
    Json peers = Json::array();
    Json tokens;
    for (std::size_t other = 0; other < sites.size(); ++other) {
      if (other == self) continue;
      tokens[fmt::format("node{}", other)] = token_of(other);
      peers.push_back({{"url", fmt::format("https://10.0.0.1{}:9745", other)},
                       {"token", token_of(self)},
                       {"caFile", "certificate.pem"}});
    }
    site.start_daemon(
        fmt::format(
            "cluster: {{observability: {{name: node{}, interval: 1s, peers: {}}}}}\njobs: {}", self,
            peers.dump(), jobs),
        "listen: ['0.0.0.0:9745'], tls: {certificate: certificate.pem, key: key.pem}, "
        "reporterTokens: " +
            tokens.dump());
  }

  auto fleet_at(std::size_t i) {
    return [this, i] { return sites.at(i)->json_of("agent pool fleet --json")["nodes"]; };
  }

  std::optional<Site> hub;
  std::array<std::optional<Site>, 3> sites;
};

TEST_F(ThreeDaemons, OneThatIsCutOffIsStaleUntilItIsBack) {
  start_daemon(0, "[]");
  start_daemon(1, "[{name: fine, command: 'true'}, {name: broken, command: 'false'}]");
  start_daemon(2, "[]");
  sites[1]->must("agent start broken");
  const Json all_fresh = R"({"/0/self": true, "/1/state": "fresh", "/2/state": "fresh"})"_json;
  for (std::size_t i = 0; i < sites.size(); ++i) EXPECT_TRUE(comes_to(fleet_at(i), all_fresh));
  EXPECT_TRUE(
      comes_to(fleet_at(0), R"({"/1/name": "node1", "/1/jobs/total": 2, "/1/jobs/failing": 1,
      "/1/jobs/problems": [{"name": "broken", "problem": "failed"}]})"_json));
  EXPECT_GT(fleet_at(0)()[2]["node"]["memory"]["used_bytes"], 0);

  hub->must("ip link set port2 down");
  const Json third_stale = R"({"/1/state": "fresh", "/2/name": "node2", "/2/state": "stale"})"_json;
  EXPECT_TRUE(comes_to(fleet_at(0), third_stale));
  EXPECT_TRUE(comes_to(fleet_at(1), third_stale));
  EXPECT_TRUE(comes_to(fleet_at(2), R"({"/1/state": "stale", "/2/state": "stale"})"_json));
  EXPECT_THAT(sites[0]->shell("agent pool fleet").out, testing::ContainsRegex("node2 +stale"));
  const std::string metrics =
      sites[0]->shell("curl -s --cacert certificate.pem https://10.0.0.10:9745/metrics").out;
  EXPECT_THAT(metrics, HasSubstr("tidemark_fleet_node_up{node=\"node2\"} 0"));
  EXPECT_THAT(metrics, testing::Not(HasSubstr("tidemark_fleet_node_jobs{node=\"node2\"}")));

  hub->must("ip link set port2 up");
  for (std::size_t i = 0; i < sites.size(); ++i) EXPECT_TRUE(comes_to(fleet_at(i), all_fresh));
}

TEST_F(ThreeDaemons, AReportGoesOnlyToAServerThatProvesItsName) {
  start_daemon(0, "[]");
  const Site& reporter = *sites[1];
  reporter.folder().write("ca.pem", hub->folder().read("certificate.pem"));
  reporter.folder().write("token", "\xEF\xBB\xBF" + token_of(1) + "\r\n");
  sites[0]->must("ip address add 10.0.0.99/24 dev wire");
  const auto report = [&](const std::string& options) {
    return reporter.shell(
        "PATH=$(dirname \"$(command -v agent)\") agent pool report --condor "
        "--pool node1 --token-file token " +
        options);
  };
  EXPECT_THAT(report("--url https://10.0.0.10:9745").err, HasSubstr("certificate"));
  EXPECT_THAT(report("--url https://10.0.0.99:9745 --ca-file ca.pem").err,
              HasSubstr("certificate"));
  EXPECT_THAT(report("--url http://10.0.0.10:9745").err, HasSubstr("in the clear"));
  EXPECT_EQ(sites[0]->json_of("agent pool list --json")["pools"], Json::array());

  EXPECT_EQ(report("--url https://10.0.0.10:9745/ --ca-file ca.pem").status, 0);
  EXPECT_THAT(sites[0]->shell("agent pool list").out, HasSubstr("cannot run condor_status"));
}

}  // namespace
}  // namespace tidemark::test
