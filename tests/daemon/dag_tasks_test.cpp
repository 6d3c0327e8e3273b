// `agent dag run` by a user without root, whose tasks the daemon measures.
#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using UsersDag = DaemonTest;

TEST_F(UsersDag, HasEachTaskMeasuredExactly) {
  NEEDS_ROOT();
  share_programs();
  shell("cp \"$(command -v tidemark-service)\" bin");
  run_daemon("[]");
  scratch.write("dag.yaml", R"(pool: {cpu_slots: 2}
failFast: false
tasks:
  - {id: small, command: workload hold 20, environment: {HOLD_MS: 200}}
  - {id: large, command: workload hold 60, environment: {HOLD_MS: 200}}
  - {id: limited, command: workload hold 60, maxMemory: 30M})");
  const Json tasks = Json::parse(
      shell(fmt::format("{}agent dag run dag.yaml --json --state-folder mine", kAsNobody))
          .out)["tasks"];
  EXPECT_EQ(tasks["small"]["resources"]["exact"], true);
  EXPECT_THAT(mib(tasks["small"]["resources"]["max_memory_bytes"]), Between(20, 22));
  EXPECT_THAT(mib(tasks["large"]["resources"]["max_memory_bytes"]), Between(60, 62));
  EXPECT_EQ(tasks["limited"]["limit"], "max_memory");
}

}  // namespace
}  // namespace tidemark::test
