// One daemon's host reports, with stand-ins for the batch system's clients.
#include "pools/site.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Ingest : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    site.emplace();
  }

  void stand_in(const std::string& client, const std::string& script) {
    site->folder().write("clients/" + client, "#!/bin/sh\n" + script);
    site->must("chmod -R a+rx clients");
  }

  static constexpr const char* kPath = "/api/host-reports/farm/";
  static constexpr const char* kAsUser =
      "cp \"$(command -v agent)\" \"$(command -v tidemark-pools)\" . && chmod a+rx agent "
      "tidemark-* "
      "&& setpriv --reuid 65534 --regid 65534 --clear-groups ./agent ";
  std::optional<Site> site;
};

std::string busy_farm() {
  const auto time = std::time(nullptr);
  return fmt::format(R"({{"queues": ["a \"b\""],
      "reading": {{"slots": {{"total": 4, "claimed": 3, "by_state": {{"Claimed": 3, "Owner": 1}}}},
                  "queue": {{"idle": 12}}}},
      "workers": [{{"queue": "a \"b\"", "id": 1, "submitted_at": {}}}]}})",
                     time - 60);
}

TEST_F(Ingest, AReportersTokenWritesItsKeyAndNothingElse) {
  site->start_daemon("jobs: [{name: job, command: 'true'}]");
  const std::string token = Site::kReporterToken;
  EXPECT_EQ(site->post(kPath, "{}", "wrong"), 401);
  EXPECT_EQ(site->post(kPath, "{}", token), 200);
  for (const char* path :
       {"/api/host-reports/other/", "/api/host-reports/farm/forget", "/jobs/job/start", "/mcp"})
    EXPECT_EQ(site->post(path, "{}", token), 403) << path;
  for (const char* path : {kPath, "/api/pools", "/api/queues", "/api/fleet", "/jobs"})
    EXPECT_EQ(site->http(path, "", token).err, "403") << path;

  stand_in("condor_status", "env >>seen; cat /proc/$PPID/cmdline >>seen");
  const Finished refused = site->shell(fmt::format(
      "PATH=$PWD/clients:$PATH TIDEMARK_REPORT_TOKEN={} agent pool report --condor --pool other "
      "--url http://localhost:9745",
      token));
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("403: this token may only report for farm"));
  EXPECT_THAT(site->folder().read("seen"), HasSubstr("--condor"));
  EXPECT_THAT(refused.err + site->folder().read("seen"), Not(HasSubstr(token)));
}

TEST_F(Ingest, ReportsAreBoundedKeptAcrossARestartAndForgotten) {
  site->start_daemon("");
  EXPECT_EQ(site->get("/api/host-reports")["reports"][0]["state"], "absent");
  const auto of_size = [](std::size_t size) {
    return R"({"a":")" + std::string(size - 8, 'x') + "\"}";
  };
  EXPECT_EQ(site->post(kPath, of_size(512 * 1024 + 1)), 413);
  EXPECT_EQ(site->post(kPath, "[]"), 400);
  EXPECT_EQ(site->post(kPath, R"({"reading": 1})"), 400);
  EXPECT_EQ(site->post(kPath, of_size(512 * 1024)), 200);
  const std::string record = busy_farm();
  EXPECT_EQ(site->post(kPath, record), 200);

  site->stop_daemon();
  site->start_daemon("");
  EXPECT_EQ(site->get(kPath)["record"], Json::parse(record));
  EXPECT_EQ(site->get("/api/host-reports/farm/history")["reports"].size(), 2);
  EXPECT_EQ(site->get("/api/host-reports/farm/history?limit=1")["reports"][0]["record"],
            Json::parse(record));
  const Json queue = site->get("/api/queues/a%20%22b%22");
  EXPECT_EQ(queue["pool"]["fullness"], 0.75);
  EXPECT_EQ(queue["workers"]["waiting"], 1);

  EXPECT_EQ(site->post("/api/host-reports/farm/forget", ""), 200);
  EXPECT_EQ(site->get(kPath)["state"], "absent");
  EXPECT_EQ(site->get("/api/queues")["queues"], Json::array());
  EXPECT_EQ(site->http("/api/pools/farm").err, "404");
}

TEST_F(Ingest, ItReachesPrometheusMcpAndOrdinaryUsers) {
  site->start_daemon("");
  site->post(kPath, busy_farm());
  EXPECT_TRUE(eventually([&] {
    return site->http("/metrics").out.find(R"(_queue_waiting_workers{queue="a \"b\""} 1)") !=
           std::string::npos;
  }));
  const std::string metrics = site->http("/metrics").out;
  EXPECT_THAT(metrics, HasSubstr(R"(tidemark_batch_pool_fullness_ratio{pool="farm"} 0.75)"));
  EXPECT_THAT(metrics, HasSubstr(R"(tidemark_batch_pool_slots{pool="farm",state="Owner"} 1)"));
  EXPECT_THAT(metrics, Not(HasSubstr("tidemark_batch_pool_cores")));
  site->must("curl -s 127.0.0.1:9745/metrics | promtool check metrics");

  site->folder().write("call", R"({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                                   "params": {"name": "pool_list_queues"}})");
  const std::string text =
      Json::parse(site->http("/mcp", "--json @call").out)["result"]["content"][0]["text"];
  EXPECT_EQ(Json::parse(text)["queues"][0]["pool"]["idle_ahead"], 12);

  const std::string as_user = kAsUser;
  EXPECT_THAT(site->shell(as_user + "pool queues 'a \"b\"'").out, HasSubstr("75% of slots"));
  EXPECT_THAT(site->shell(as_user + "pool fleet").err, HasSubstr("only root"));
}

TEST_F(Ingest, TheDaemonsOwnPoolIsTheQueueLocal) {
  site->start_daemon("pool: {lic: 1}");
  const auto workers = [&] { return site->get("/api/queues/local")["workers"]; };
  Running holder = site->start("exec agent run --needs lic=1 -- cat");
  ASSERT_TRUE(comes_to(workers, R"({"/running": 1, "/waiting": 0})"_json));
  Running waiter = site->start("exec agent run --needs lic=1 -- false");
  const Json held_up = R"({"/running": 1, "/waiting": 1, "/ended_last_day": {}})"_json;
  ASSERT_TRUE(comes_to(workers, held_up));

  site->stop_daemon();
  site->start_daemon("pool: {lic: 1}");
  EXPECT_TRUE(comes_to(workers, held_up));
  const double waited = workers()["oldest_waiting_seconds"];
  holder.finish();
  waiter.finish();
  EXPECT_TRUE(comes_to(workers, R"({"/running": 0, "/waiting": 0, "/started_last_day": 2,
                                    "/ended_last_day/failure": 1})"_json));
  EXPECT_EQ(workers()["ended_last_day"]["success"], 1);
  EXPECT_GE(workers()["p90_wait_seconds"], waited);
}

TEST_F(Ingest, ACollectorIsAskedWithoutPrivilegeAndNothingWaitsForIt) {
  stand_in("sinfo", R"sh(cd "$FOLDER" && id -u >asked && until [ -e go ]; do sleep 0.05; done
                        echo 'a|idle|0/2/0/2|a|p')sh");
  stand_in("squeue", "echo 'no controller' >&2; exit 1");
  site->start_daemon(
      fmt::format("batchPools: [{{name: hpc, source: slurm, timeout: 5m, queues: [q],\n"
                  "  environment: {{PATH: '{0}/clients:/usr/bin:/bin', FOLDER: '{0}'}},\n"
                  "  reportTo: [{{url: 'http://127.0.0.1:9745', token: {1}}}]}}]",
                  site->folder().path().string(), Site::kReporterToken));
  ASSERT_TRUE(eventually([&] { return site->folder().read("asked").ends_with('\n'); }));
  EXPECT_NE(site->folder().read("asked"), "0\n");
  EXPECT_THAT(read_file(fmt::format("/proc/{}/maps", site->daemon_pid())).value(),
              Not(HasSubstr("libcurl")));
  EXPECT_EQ(site->get("/api/queues/q")["pool"]["state"], "absent");

  site->folder().write("go", "");
  const auto pool = [&] { return site->get("/api/pools/hpc"); };
  EXPECT_TRUE(comes_to(pool, R"({"/state": "fresh", "/fullness": 0, "/idle_ahead": null})"_json));
  EXPECT_THAT(pool()["message"].dump(), HasSubstr("squeue exited with 1: no controller"));
  // The token is farm's.
  EXPECT_TRUE(eventually([&] {
    return site->folder().read("daemon.log").find("cannot report hpc") != std::string::npos;
  }));
  EXPECT_THAT(site->http("/metrics").out,
              HasSubstr(R"(delivered{key="hpc",url="http://127.0.0.1:9745"} 0)"));
}

}  // namespace
}  // namespace tidemark::test
