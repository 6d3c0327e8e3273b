#include "measure/tree/cron_lookout.h"

#include <sys/wait.h>

#include "measure/meter.h"
#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::ElementsAre;

// A shell whose file is named cron stands in for it here, so that this also runs in the guests.
class SharedSourceAndCron : public ShellTest {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    ASSERT_EQ(shell("cp -L /bin/sh cron && ln -s cron sh").status, 0);
    source = open_source({.choice = SourceChoice::ebpf, .trees = 8, .cron = true}).value();
    lookout = source->watch_cron().value();
  }

  // Those of our own script, by a word in their arguments.
  std::vector<CronStart> starts_of(const std::string& script) {
    scratch.write("keeper", script + "\nexit 0\n");
    shell(R"(env -i PATH="$PATH" ./sh keeper)");
    auto starts = lookout->take_starts();
    std::erase_if(starts, [](const CronStart& start) {
      return join(start.arguments).find("ours") == std::string::npos;
    });
    return starts;
  }

  std::unique_ptr<Source> source;
  std::unique_ptr<CronLookout> lookout;
};

TEST_F(SharedSourceAndCron, AJobRootsAWaitingTreeAtItsFirstExec) {
  ASSERT_TRUE(lookout->offer({{0, 2}}));
  const std::string job = "workload hold 40; exec /bin/sh -c \"exit 3\" ours";
  const auto starts = starts_of("COLOUR=teal /bin/sh -c '" + job + "'");
  ASSERT_EQ(starts.size(), 1);
  EXPECT_THAT(starts[0].arguments, ElementsAre("/bin/sh", "-c", job));
  EXPECT_THAT(starts[0].environment, testing::Contains("COLOUR=teal"));
  EXPECT_EQ(WEXITSTATUS(lookout->forget(starts[0].id).value().wait_status), 3);
  ASSERT_NE(starts[0].tree, nullptr);
  ASSERT_TRUE(eventually([&] { return starts[0].tree->empty(); }));
  const Resources used = starts[0].tree->finish();
  EXPECT_EQ(used.processes, 2);
  EXPECT_THAT(used.inexact_reasons, testing::Each(testing::HasSubstr("preempted")));
  EXPECT_THAT(mib(used.max_memory_bytes.value()), Between(40, 44));
}

TEST_F(SharedSourceAndCron, WithNoTreeForItsUserAJobIsStillSeenToStartAndEnd) {
  ASSERT_TRUE(lookout->offer({{12345, 2}}));
  const auto starts = starts_of("/bin/sh -c 'kill -9 $$' ours");
  ASSERT_EQ(starts.size(), 1);
  EXPECT_EQ(starts[0].tree, nullptr);
  EXPECT_EQ(lookout->forget(starts[0].id).value().wait_status, SIGKILL);
}

TEST_F(SharedSourceAndCron, AProgramThatOnlyCallsItselfCronStartsNoJobs) {
  shell("sh -c 'printf cron >/proc/$$/comm; /bin/sh -c true ours; exit 0'");
  EXPECT_EQ(starts_of("").size(), 0);
}

}  // namespace
}  // namespace tidemark::test
