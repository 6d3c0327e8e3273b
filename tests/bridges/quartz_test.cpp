#include "bridges/fixture.h"

namespace tidemark::test {
namespace {

class Quartz : public AppsTest {
 protected:
  void SetUp() override {
    NEEDS(!std::string_view(TIDEMARK_QUARTZ_CLASS_PATH).empty(), "a JDK, Quartz and Gson");
    AppsTest::SetUp();
  }

  [[nodiscard]] Running start_app() const {
    return start(fmt::format("exec java -XX:TieredStopAtLevel=1 -cp {} App http://{} {}",
                             TIDEMARK_QUARTZ_CLASS_PATH, address(), kBillingToken));
  }
  [[nodiscard]] std::string why_unscheduled(const std::string& name) const {
    return job("billing:" + name)["details"]["why_unscheduled"].dump();
  }
};

TEST_F(Quartz, OnlyTheSchedulesThatWeReadAsItDoesAreWatched) {
  const Running app = start_app();
  Running second_instance = start_app();
  second_instance.read_through("ran hourly");
  ASSERT_TRUE(eventually([&] { return agent("jobs").size() == 10; })) << agent("jobs");
  second_instance.finish();
  EXPECT_EQ(job("billing:last")["schedule"], "0 0 9 ? * FRIL");
  EXPECT_EQ(job("billing:numbered")["schedule"], "0 0 0-2,22-23 ? * SUN-MON,FRI-SAT");
  EXPECT_THAT(job("billing:numbered")["next_run"], testing::EndsWith("+05:30"));
  EXPECT_EQ(job("billing:hourly")["schedule"], "every 1h");
  EXPECT_THAT(why_unscheduled("nearest"), testing::HasSubstr("do not read"));
  EXPECT_THAT(why_unscheduled("calendar"), testing::HasSubstr("calendar"));
  EXPECT_THAT(why_unscheduled("twice"), testing::HasSubstr("several"));

  await_runs("billing:hourly", 1);
  app.send("delete hourly\n");
  ASSERT_TRUE(eventually([&] { return job("billing:hourly")["details"]["gone"] == true; }));
  EXPECT_THAT(alerts_of("billing:nearest"), testing::ElementsAre("notice"));
}

TEST_F(Quartz, EachExecutionIsARunAndAFiringThatWasStoppedIsNone) {
  Running app = start_app();
  app.send("fire vetoed\nfire locked\nfire flaky\n");
  app.read_through("ran flaky");
  app.send("fire burn\n");
  const Json burn = await_runs("billing:burn", 1).at(0);
  EXPECT_THAT(burn["resources"]["cpu_total_seconds"].get<double>(), Between(0.2, 1));
  EXPECT_EQ(burn["expect_met"], true);

  const Json flaky = await_runs("billing:flaky", 2);
  EXPECT_EQ(flaky[0]["error"], "java.lang.IllegalStateException: not yet");
  EXPECT_EQ(flaky[1]["outcome"], "success");
  EXPECT_EQ(flaky[1]["attempt"], 2);
  for (const char* name : {"billing:vetoed", "billing:locked"}) {
    EXPECT_TRUE(eventually([&] { return job(name)["running"] == 0; })) << name;
    EXPECT_EQ(job(name)["last_run"], nullptr) << name;
  }
}

TEST_F(Quartz, JobsRunWhileTheDaemonIsDownAndAreReportedOnceItIsBack) {
  stop_daemon(SIGKILL);
  Running app = start_app();
  app.send("fire burn\n");
  app.read_through("ran burn");
  start_daemon();
  EXPECT_EQ(await_runs("billing:burn", 1).at(0)["outcome"], "success");
  EXPECT_EQ(app.finish().status, 0);
}

}  // namespace
}  // namespace tidemark::test
