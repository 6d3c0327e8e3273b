#include "daemon/fixture.h"
#include "protocol/daemon_link.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class LiveWorkers : public DaemonTest {
 protected:
  static std::string pool_job() {
    return fmt::format("[{{name: pool, command: [{}, even-threads, '120000']}}]",
                       *find_program("workload"));
  }

  // Waits for a reading in which the workload's pool shows.
  Json await_pool(const std::string& path) const {
    Json view;
    EXPECT_TRUE(eventually([&] {
      view = Json::parse(http(path));
      return view.value("state", "") == "reading" &&
             view["since_start"]["rows"][0]["label"] == "workload: shard";
    })) << view;
    return view;
  }
};

TEST_F(LiveWorkers, AJobIsReadWhileItRunsAndFromItsRecordAfter) {
  run_daemon(pool_job());
  EXPECT_THAT(http("/jobs/pool/workers"), HasSubstr("has run yet"));
  const Json run_id = agent("start pool")["run_id"];
  const Json live = await_pool("/jobs/pool/workers");
  EXPECT_EQ(live["run_id"], run_id);
  EXPECT_EQ(live["first_look"], true);
  EXPECT_EQ(live["workers"]["rows"][0]["threads"], 3);
  EXPECT_EQ(live["processes"][0]["name"], "workload");
  EXPECT_GT(live["processes"][0]["rss_bytes"], 0);
  EXPECT_THAT(http("/mcp", R"(-H 'Content-Type: application/json' -d '{"jsonrpc":"2.0","id":1,)"
                           R"("method":"tools/call","params":{"name":"cron_get_job_workers",)"
                           R"("arguments":{"name":"pool"}}}')"),
              HasSubstr("workload: shard"));

  agent("cancel pool");
  const Json listed = await_runs("pool", 1)[0]["resources"]["workers"];
  const Json finished = Json::parse(http("/jobs/pool/workers?run=" + run_id.get<std::string>()));
  EXPECT_EQ(finished["state"], "finished");
  EXPECT_EQ(finished["workers"]["rows"][0]["label"], "workload: shard");
  EXPECT_EQ(listed["headline"], finished["workers"]["headline"]);
}

TEST_F(LiveWorkers, ARunIsStillReadAfterARestart) {
  run_daemon(pool_job());
  agent("start pool");
  await_pool("/jobs/pool/workers");
  stop_daemon(SIGKILL);
  start_daemon();
  EXPECT_EQ(await_pool("/jobs/pool/workers")["processes"][0]["name"], "workload");
  agent("cancel pool");
  await_runs("pool", 1);
}

TEST_F(LiveWorkers, ASampledRunIsReadTooAndOnlyByItsOwner) {
  NEEDS_ROOT();
  run_daemon("[]");
  const Running run =
      start("exec agent run --source proc --name own -- workload even-threads 120000");
  await_pool("/jobs/own/workers");

  ASSERT_EQ(shell("chmod 755 .").status, 0);
  ASSERT_EQ(seteuid(65534), 0);
  auto link = DaemonLink::open(scratch.path() / "agent.sock");
  ASSERT_EQ(seteuid(0), 0);
  ASSERT_TRUE(link);
  const auto reply = link->ask(op::workers, {{{.job = "own", .owner = 0U}}}, Seconds(30));
  ASSERT_FALSE(reply);
  EXPECT_EQ(reply.error().kind, ErrorKind::not_found);
}

TEST_F(LiveWorkers, AnUnmonitoredJobSaysSo) {
  run_daemon(fmt::format("[{{name: bare, monitorResources: false, command: '{}'}}]", kHeld));
  agent("start bare");
  EXPECT_EQ(Json::parse(http("/jobs/bare/workers"))["state"], "unmonitored");
  scratch.write("go", "");
  await_runs("bare", 1);
  EXPECT_EQ(Json::parse(http("/jobs/bare/workers"))["state"], "unmonitored");
}

}  // namespace
}  // namespace tidemark::test
