#include <sys/syscall.h>

#include <csignal>

#include "measure/meter.h"
#include "measure/tree/source.h"
#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class Attach : public ShellTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "ebpf") NEEDS_ROOT();
  }

  [[nodiscard]] static std::string attach(const std::string& arguments) {
    return fmt::format("exec agent attach --json -o record.json --interval 0.1 --source {} {}",
                       GetParam(), arguments);
  }

  // It has adopted its target by the time that it sleeps in its loop.
  static bool is_measuring(const Running& agent) {
    return eventually([&] {
      return read_file(fmt::format("/proc/{}/syscall", agent.pid()))
          .value_or("")
          .starts_with(fmt::format("{} ", SYS_ppoll));
    });
  }
};

TEST_P(Attach, MeasuresFromNowUntilTheProcessEnds) {
  Running service = start("workload spin 600; HOLD_MS=400 workload hold-until-told 50; :");
  service.read_line();
  Running agent = start(attach(std::to_string(service.pid())));
  ASSERT_TRUE(is_measuring(agent));
  service.finish();
  EXPECT_EQ(agent.finish().status, 0);
  const Json used = record()["resources"];
  EXPECT_EQ(used["processes"], 3);
  EXPECT_THAT(mib(used["max_memory_bytes"]), Between(79, 84));
  EXPECT_THAT(used["cpu_total_seconds"].get<double>(),
              Between(0.19, environment("GUEST").empty() ? 0.5 : 5));
  EXPECT_THAT(used["inexact_reasons"].dump(), HasSubstr("attached while running"));
}

TEST_P(Attach, CountsPagesThatWereSharedBeforeOnce) {
  Running service = start("HOLD_MS=600000 exec workload forked-workers");
  ASSERT_TRUE(eventually([&] {
    shell(attach("--for 0.1 " + std::to_string(service.pid())));
    return mib(record()["resources"]["max_memory_bytes"]) > 119;
  }));
  EXPECT_THAT(mib(record()["resources"]["max_memory_bytes"]), Between(119, 124));
  EXPECT_THAT(mib(record()["resources"]["max_rss_bytes"]), Between(479, 490));
  EXPECT_EQ(record()["resources"]["survivors"], 6);
}

TEST_P(Attach, CtrlCReportsAndLeavesTheTargetRunning) {
  const Running service = start("exec sleep 600");
  Running agent = start(attach(std::to_string(service.pid())));
  ASSERT_TRUE(is_measuring(agent));
  kill(agent.pid(), SIGINT);
  EXPECT_EQ(agent.finish().status, 0);
  EXPECT_EQ(record()["exit_code"], nullptr);
  EXPECT_TRUE(is_running(service.pid()));
}

INSTANTIATE_TEST_SUITE_P(Both, Attach, testing::Values("ebpf", "proc"),
                         [](const auto& tested) { return tested.param; });

using GuestAttach = Attach;

TEST_P(GuestAttach, FollowsACgroupAndWhoeverJoinsIt) {
  const std::string cgroup = "/sys/fs/cgroup" / scratch.path().filename();
  std::filesystem::create_directories(cgroup + "/below");
  const auto member = [&](const char* where) {
    return fmt::format("echo 0 >{}{}/cgroup.procs; exec workload hold-until-told 20", cgroup,
                       where);
  };
  Running first = start(member("/below"));
  first.read_line();
  Running agent = start(attach("--cgroup /" + scratch.path().filename().string()));
  ASSERT_TRUE(is_measuring(agent));
  Running second = start(member(""));
  second.read_line();
  first.send("\n");
  first.read_line();
  second.finish();
  first.finish();
  agent.finish();
  EXPECT_GE(mib(record()["resources"]["max_memory_bytes"]), 39);
  EXPECT_GE(record()["resources"]["processes"], 2);
}

INSTANTIATE_TEST_SUITE_P(Guest, GuestAttach, testing::Values("ebpf", "proc"));

using SharedSource = ShellTest;

TEST_F(SharedSource, OverlappingTreesEachCountTheProcess) {
  NEEDS_ROOT();
  const auto source =
      open_source({.choice = SourceChoice::ebpf, .trees = 8, .adopting = true}).value();
  std::vector<std::unique_ptr<Tree>> trees;
  trees.push_back(source->open_tree({}).value());
  trees[0]->expect_root();
  Running service = start("exec workload hold-until-told 10");
  trees[0]->spawned(service.pid());
  service.read_line();
  const std::array pids{service.pid()};
  for (int i = 0; i < 4; ++i) trees.emplace_back(source->open_tree({}).value())->adopt(pids);
  service.finish();

  for (int i = 0; i < 4; ++i) {
    const Resources used = trees[i]->finish();
    EXPECT_EQ(used.processes, 2);
    EXPECT_THAT(mib(used.max_memory_bytes.value()), Between(40, 43));
  }
  EXPECT_THAT(trees[4]->finish().inexact_reasons,
              testing::Contains(HasSubstr("more than 4 trees")));
}

TEST_F(SharedSource, MeasuresAgainAfterARest) {
  NEEDS_ROOT();
  const auto source = open_source({.choice = SourceChoice::ebpf}).value();
  source->rest();
  const auto tree = source->open_tree({}).value();
  tree->expect_root();
  Running job = start("exec workload hold 40");
  tree->spawned(job.pid());
  job.finish();
  EXPECT_THAT(mib(tree->finish().max_memory_bytes.value()), testing::Ge(40));
}

TEST_F(SharedSource, AReusedSlotInheritsNoMembers) {
  NEEDS_ROOT();
  const auto source = open_source({.choice = SourceChoice::ebpf}).value();
  auto tree = source->open_tree({}).value();
  EXPECT_FALSE(source->open_tree({}));
  tree->expect_root();
  Running survivor = start("exec workload hold-until-told 10");
  tree->spawned(survivor.pid());
  survivor.read_line();
  tree.reset();
  tree = source->open_tree({}).value();
  survivor.finish();
  const Resources used = tree->finish();
  EXPECT_EQ(used.processes, 0);
  EXPECT_EQ(used.max_rss_bytes, 0);
}

}  // namespace
}  // namespace tidemark::test
