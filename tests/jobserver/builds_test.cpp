// Real builds, whose jobs start small and grow to 40 MiB.
#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class Build : public ShellTest {
 protected:
  static constexpr double kJobMib = 40;
  static constexpr double kBudgetMib = 150;

  void SetUp() override {
    scratch.write("Makefile", R"(
JOBS = a b c d e f g
all: $(JOBS)
$(JOBS): ; @workload build-job 40 && echo $@ >>done
twice: one two
one two: ; +@$(MAKE) -s JOBS="a b c d"
ninja: ; @$(NINJA) --quiet
greedy: ; +@$(MAKE) -s -j8 2>/dev/null
hello: ; @echo hello $(WHO)
)");
    std::string edges;
    for (const char name : std::string("abcdefg")) edges += fmt::format("build {}: job\n", name);
    scratch.write("build.ninja",
                  "rule job\n  command = workload build-job 40 && echo $out >>done\n" + edges);
    scratch.write("make.ninja", "rule make\n  command = make -s\nbuild all: make\n");
  }

  // Empty if there is none to be had.
  [[nodiscard]] std::string fetch(const std::string& name_and_version) const {
    return std::string(
        trim(shell(TIDEMARK_FETCH_TOOL " " TIDEMARK_BUILD " " + name_and_version).out));
  }
  [[nodiscard]] std::string new_ninja() const { return fetch("ninja 1.13"); }

  // What is learned of jobs depends on when they are seen, so only the benchmark and the simulated
  // builds go without --job-memory.
  [[nodiscard]] Json served(const std::string& command, const std::string& more = "") const {
    return record_of("--jobserver --memory-budget 150M --job-memory 44M -j 8 " + more + " -- " +
                     command);
  }

  // Two jobs at their full size at once are what a serial build never has.
  void expect_parallel_within_budget(const Json& record, std::size_t jobs = 7) const {
    EXPECT_EQ(record["outcome"], "success");
    EXPECT_EQ(split(scratch.read("done")).size(), jobs);
    EXPECT_THAT(mib(record["resources"]["max_memory_bytes"]), Between(1.5 * kJobMib, kBudgetMib));
    EXPECT_GE(record["jobserver"]["most_jobs"], 2);
    EXPECT_GT(record["jobserver"]["withheld_seconds"], 0);
  }
};

TEST_F(Build, OverrunsAtAFixedJobCountButNotUnderTheJobserver) {
  EXPECT_GT(mib(record_of("-- make -j8")["resources"]["max_memory_bytes"]), kBudgetMib);
  shell("rm done");
  const Json record = served("make -j8");
  expect_parallel_within_budget(record);
}

// Each job waits for the other, so the build ends only if the second joins the first.
TEST_F(Build, LearnsThatASecondJobFits) {
  scratch.write("pair.mk", R"(
all: a b
a b: ; @touch $@.began; until [ -e a.began -a -e b.began ]; do sleep 0.1; done
)");
  const Json record =
      record_of("--jobserver --memory-budget 150M --timeout 60 -- make -j2 -f pair.mk");
  EXPECT_EQ(record["outcome"], "success");
  EXPECT_GT(record["jobserver"]["largest_job_bytes"], 0);
  EXPECT_GT(record["jobserver"]["withheld_seconds"], 0);
}

TEST_F(Build, RecursiveMakeBehindAScriptWithoutEbpf) {
  expect_parallel_within_budget(served("sh -c 'make twice; true'", "--source proc"), 8);
}

TEST_F(Build, Ninja) {
  const std::string ninja = new_ninja();
  NEEDS(!ninja.empty(), "ninja 1.13, or micromamba");
  expect_parallel_within_budget(served(ninja + " --quiet"));
}

// Job a has ninja's own slot, and outgrows the budget while b has the token. So c must wait for a.
TEST_F(Build, NinjaCannotUseATokenAgainUnasked) {
  const std::string ninja = new_ninja();
  NEEDS(!ninja.empty(), "ninja 1.13, or micromamba");
  scratch.write("build.ninja", R"(rule run
  command = $job
build a: run
  job = dd if=/dev/zero bs=200M count=1 status=none | (head -c1 >/dev/null; touch full; $
    until [ -e b.done ]; do sleep 0.05; done; sleep 0.5; echo a >>done)
build b: run
  job = until [ -e full ]; do sleep 0.05; done; touch b.done
build c: run
  job = echo c >>done
)");
  EXPECT_EQ(record_of("--jobserver --memory-budget 150M --job-memory 44M -j 2 --timeout 60 -- " +
                      ninja + " --quiet")["outcome"],
            "success");
  EXPECT_EQ(scratch.read("done"), "a\nc\n");
}

TEST_F(Build, NinjaInsideMakeBehindAScript) {
  const std::string ninja = new_ninja();
  NEEDS(!ninja.empty(), "ninja 1.13, or micromamba");
  expect_parallel_within_budget(served("sh -c 'make ninja NINJA=" + ninja + "; true'"));
}

TEST_F(Build, MakeInsideNinja) {
  const std::string ninja = new_ninja();
  NEEDS(!ninja.empty(), "ninja 1.13, or micromamba");
  expect_parallel_within_budget(served(ninja + " --quiet -f make.ninja"));
}

constexpr const char* kMakeFromPython =
    "python3 -c 'import subprocess; subprocess.run([\"make\"], stderr=subprocess.DEVNULL)'";

TEST_F(Build, AnOldMakeWhoseDescriptorsWereClosedIsNamed) {
  NEEDS(shell("make --version").out.starts_with("GNU Make 4.3"), "make 4.3");
  EXPECT_THAT(served(kMakeFromPython)["resources"]["notes"].dump(),
              HasSubstr("a make got no tokens"));
}

TEST_F(Build, ANewMakeGetsTheFifoAndSoNeedsNoDescriptors) {
  const std::string make = fetch("make 4.4");
  NEEDS(!make.empty(), "make 4.4, or micromamba");
  shell(fmt::format(
      "PATH=$(dirname {}):$PATH; {}--jobserver --memory-budget 150M --job-memory 44M -j 8 -- {}",
      make, kAgentRun, kMakeFromPython));
  expect_parallel_within_budget(record());
  EXPECT_EQ(record()["resources"]["notes"], Json::array());
}

// Cargo takes its tokens for crates that are small, and keeps them for build scripts that are not.
TEST_F(Build, CargoStaysWithinTheBudgetAndItsBuildScriptsCanCallMake) {
  NEEDS(shell("cargo --version").status == 0, "cargo");
  scratch.write("Cargo.toml", "[workspace]\nmembers = ['a', 'b', 'c', 'd']");
  for (const std::string name : {"a", "b", "c", "d"}) {
    scratch.write(name + "/Cargo.toml",
                  fmt::format("[package]\nname = '{}'\nversion = '0.1.0'", name));
    scratch.write(name + "/src/lib.rs", "");
    scratch.write(name + "/build.rs", R"(fn main() {
      let script = "MAKEFLAGS=$CARGO_MAKEFLAGS make -C .. hello && workload build-job 400";
      assert!(std::process::Command::new("sh").args(&["-c", script]).status().unwrap().success());
    })");
  }
  const Json record =
      record_of("--jobserver --memory-budget 650M -j 2 -- cargo build -q --offline -j 2");
  EXPECT_EQ(record["outcome"], "success");
  EXPECT_THAT(mib(record["resources"]["max_memory_bytes"]), Between(400, 650));
}

TEST_F(Build, ANinjaThatWouldIgnoreItIsRefused) {
  scratch.write("ninja", "#!/bin/sh\necho $VERSION\n");
  const auto with_version = [&](const std::string& version) {
    return shell("chmod +x ninja; VERSION=" + version + " agent run --jobserver -- ./ninja -j1");
  };
  const Finished old = with_version("1.9.0");
  EXPECT_EQ(old.status, 125);
  EXPECT_THAT(old.err, HasSubstr("ninja 1.9.0 would ignore the jobserver"));
  for (const char* version : {"1.13.0", "2.0", "1.11.1.git.kitware.jobserver-1"})
    EXPECT_EQ(with_version(version).status, 0) << version;
}

TEST_F(Build, TheBudgetStaysUnderAHardLimit) {
  const Json record = record_of("--jobserver --memory-budget 1G --max-memory 100M -- make hello");
  EXPECT_EQ(mib(record["jobserver"]["budget_bytes"]), 90);
}

TEST_F(Build, OneJobAlwaysRunsAndAnOverrunIsExplained) {
  const Json record = record_of("--jobserver --memory-budget 10M -j 4 -- make a b");
  EXPECT_EQ(scratch.read("done"), "a\nb\n");
  EXPECT_EQ(record["jobserver"]["most_jobs"], 1);
  EXPECT_THAT(record["resources"]["notes"].dump(), HasSubstr("one job alone needs more"));
}

TEST_F(Build, NamesAToolThatIgnoredIt) {
  EXPECT_THAT(served("make greedy")["resources"]["notes"].dump(), HasSubstr("look for a -j"));
}

TEST_F(Build, KeepsTheUsersFlagsAndLeavesNoFifo) {
  const Finished run = shell(
      "MAKEFLAGS='-j3 -- WHO=you' agent run --jobserver -o /dev/null -- "
      "sh -c 'make hello; echo ${MAKEFLAGS##*fifo:} >fifo; test -p $(cat fifo)' && "
      "! test -e $(cat fifo)");
  EXPECT_EQ(run.out, "hello you\n");
  EXPECT_EQ(run.err, "");
  EXPECT_EQ(run.status, 0);
}

TEST_F(Build, AnotherUsersCommandCanOpenTheFifo) {
  NEEDS_ROOT();
  EXPECT_EQ(served("sh -c ': <>${MAKEFLAGS##*fifo:}'", "--user nobody")["outcome"], "success");
}

TEST_F(Build, ABudgetNeedsTheJobserver) {
  const Finished run = shell("agent run --memory-budget 1G -- true");
  EXPECT_EQ(run.status, 125);
  EXPECT_THAT(run.err, HasSubstr("--jobserver"));
}

}  // namespace
}  // namespace tidemark::test
