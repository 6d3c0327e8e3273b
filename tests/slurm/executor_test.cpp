// `agent dag run --executor slurm`, against a real Slurm.
#include <filesystem>

#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

// A task that runs `sh hold NAME` notes its start, and goes on until there is a file `go`.
constexpr std::string_view kHold = R"(echo "$SLURMD_NODENAME" >>"$1"
until [ -e go ]; do sleep 0.05; done
)";

constexpr std::string_view kPrelude = R"sh(set -em
export XDG_STATE_HOME=$PWD/state TIDEMARK_SOCKET=none
run=(agent dag run dag.yaml --executor slurm --json -o run.json)
await() { for _ in $(seq 600); do eval "$1" && return; sleep 0.05; done; echo "never: $1" >&2; exit 9; }
jobs_in() { squeue --noheader --states="$1" | wc -l; }
)sh";

class OnSlurm : public ShellTest {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    NEEDS(shell("command -v sbatch").status == 0, "Slurm");
  }

  // Runs a bash script that must succeed, and gives its output. `dag` is YAML without a name.
  Finished on_slurm(const std::string& dag, const std::string& script,
                    const std::string& settings = "") const {
    scratch.write("dag.yaml", "name: test\n" + dag);
    scratch.write("hold", kHold);
    scratch.write("script", std::string(kPrelude) + script);
    Finished finished = shell(TIDEMARK_WITH_SLURM " MessageTimeout=4 " + settings + " bash script");
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished;
  }

  [[nodiscard]] Json document() const { return Json::parse(scratch.read("run.json")); }
  [[nodiscard]] Json task(const char* id) const { return document()["tasks"][id]; }
  [[nodiscard]] std::size_t starts(const std::string& name) const {
    return std::filesystem::exists(scratch.path() / name) ? split(scratch.read(name)).size() : 0;
  }
};

TEST_F(OnSlurm, ResourcesReachSlurmAndRecordsComeBack) {
  const auto finished = on_slurm(R"(
tasks:
  - id: asks
    command: scontrol show job $SLURM_JOB_ID
    resources: {cpu_slots: 3, memory_mb: 3000, gpu: 2, lic: 1}
  - id: words
    command: [sh, -c, 'echo "$0 $GREETING $TIDEMARK_TASK_ID"', "it's $(text) %j"]
    environment: {GREETING: "a,b 'c'"}
    workingDirectory: sub
    dependsOn: [asks]
)",
                                 R"sh(mkdir sub; ln -s "$(command -v agent)" linked
SQUEUE_PARTITION=gpu SBATCH_CLUSTERS=other "${run[@]}" --slurm-agent ./linked
find state/*/*/*/slurm -mindepth 1 -type d)sh");
  for (const char* part : {"CPUs/Task=3", "MinMemoryNode=3000M", "gpu:2", "Licenses=lic:1"})
    EXPECT_THAT(finished.out, HasSubstr(part));
  EXPECT_THAT(finished.out, testing::EndsWith("it's $(text) %j a,b 'c' words\n"))
      << "no job's folder is left";
  const Json asks = task("asks");
  EXPECT_EQ(asks["node"], "n1");
  EXPECT_EQ(asks["queue"], "slurm-main");
  EXPECT_GT(asks["resources"]["max_rss_bytes"], 0);
  EXPECT_FALSE(asks["resources"]["top_processes"].empty());
  EXPECT_LE(asks["finished_at"], task("words")["submitted_at"]);
  EXPECT_EQ(document()["peak_utilization"]["gpu"], 2);
}

TEST_F(OnSlurm, WhatCanNeverRunIsRefusedBeforeAnythingIsSubmitted) {
  const auto finished = on_slurm(R"(
tasks:
  - {id: fine, command: 'true'}
  - {id: huge, command: 'true', resources: {gpu: 3}, dependsOn: [fine]}
)",
                                 R"(! "${run[@]}" && jobs_in pending,running,completed)");
  EXPECT_THAT(finished.err, HasSubstr("task 'huge' needs cpu_slots=1, gpu=3, and cannot go"));
  EXPECT_EQ(finished.out, "0\n");
}

TEST_F(OnSlurm, OptionsThatWouldLoseAJobAreRefused) {
  scratch.write("dag.yaml", "name: test\ntasks: [{id: a, command: 'true'}]");
  for (const std::string option :
       {"--array=1-2", "--arr=1", "-Mother", "--wait", "script.sh", "--"}) {
    const Finished run = shell(
        "agent dag run dag.yaml --executor slurm --state-folder state "
        "--sbatch-option=" +
        option);
    EXPECT_EQ(run.status, 125) << option;
    EXPECT_THAT(run.err, HasSubstr("--sbatch-option: ")) << option;
  }
}

TEST_F(OnSlurm, ATaskWaitsForANodeThatIsDownAndSaysSo) {
  on_slurm("tasks: [{id: a, command: 'true', resources: {gpu: 1}}]",
           R"sh(scontrol update NodeName=n1 State=DRAIN Reason=repair
"${run[@]}" 2>log &
await 'grep -q "a is pending as Slurm job" log'
scontrol update NodeName=n1 State=RESUME; wait $!)sh");
  EXPECT_EQ(task("a")["node"], "n1");
}

TEST_F(OnSlurm, AFailureWithdrawsPendingJobsAndAResumeRunsTheRest) {
  on_slurm(R"(
tasks:
  - {id: first, command: 'echo ran >>first'}
  - {id: bad, command: 'test -e go || exit 3', dependsOn: [first]}
  - {id: child, command: 'echo ran >>child', dependsOn: [bad]}
  - {id: pending, command: 'echo ran >>pending', resources: {lic: 1}}
)",
           R"sh(sbatch --licenses=lic:2 --wrap 'sh hold outsider'; await 'test -e outsider'
! "${run[@]}" && mv run.json failed.json
test "$(jobs_in pending)" = 0
touch go; "${run[@]}" --resume)sh");
  const Json failed = Json::parse(scratch.read("failed.json"))["tasks"];
  EXPECT_EQ(failed["bad"]["exit_code"], 3);
  EXPECT_EQ(failed["child"]["state"], "skipped");
  EXPECT_EQ(failed["pending"]["state"], "skipped");
  for (const char* name : {"first", "child", "pending"}) EXPECT_EQ(starts(name), 1U) << name;
}

TEST_F(OnSlurm, ACancelEndsRunningAndPendingJobs) {
  on_slurm(R"(
tasks:
  - {id: runs, command: sh hold runs, resources: {lic: 2}, cost: 9}
  - {id: waits, command: sh hold waits, resources: {lic: 2}, cost: 1}
)",
           R"sh("${run[@]}" &
await 'test -e runs && test "$(jobs_in pending)" = 1'
kill -TERM $!; wait $! || test $? = 143
test "$(jobs_in running,pending)" = 0)sh");
  EXPECT_EQ(document()["counts"]["cancelled"], 2);
  EXPECT_EQ(task("runs")["outcome"], "cancelled");
  EXPECT_EQ(starts("waits"), 0U);
}

TEST_F(OnSlurm, AfterACrashAResumeTakesTheJobsOver) {
  on_slurm(R"(
tasks:
  - {id: ends, command: 'echo ran >>ends; until [ -e crashed ]; do sleep 0.05; done'}
  - {id: lasts, command: sh hold lasts}
  - {id: last, command: 'touch go', dependsOn: [ends]}
)",
           R"sh("${run[@]}" &
await 'test -e ends -a -e lasts'; kill -KILL $!; wait $! || touch crashed
await 'test "$(jobs_in completed)" = 1'
"${run[@]}" --resume)sh");
  EXPECT_EQ(starts("ends"), 1U);
  EXPECT_EQ(starts("lasts"), 1U);
}

TEST_F(OnSlurm, AfterACrashAFreshRunCancelsTheJobsFirst) {
  on_slurm("tasks: [{id: a, command: sh hold a}]", R"sh("${run[@]}" &
await 'test -e a'; kill -KILL $!; wait $! || rm a
"${run[@]}" &
await 'test -e a'; test "$(jobs_in cancelled) $(jobs_in running)" = '1 1'
touch go; wait $!)sh");
  EXPECT_EQ(document()["state"], "success");
}

TEST_F(OnSlurm, ATaskOnALostNodeRunsAgainElsewhere) {
  on_slurm("tasks: [{id: a, command: sh hold a}]", R"sh("${run[@]}" &
await 'test -s a'; node=$(cat a)
slurm-daemon stop "$node"; scontrol update NodeName="$node" State=DOWN Reason=lost
await 'test "$(wc -l <a)" = 2'; touch go; wait $!)sh");
  EXPECT_EQ(task("a")["attempts"], 1);
  EXPECT_NE(task("a")["node"], std::string(split(scratch.read("a")).front()));
  EXPECT_THAT(document()["notes"].dump(), HasSubstr("NODE_FAIL"));
}

TEST_F(OnSlurm, ARunOutlastsAnOutageOfTheController) {
  on_slurm(R"(
tasks:
  - {id: a, command: sh hold a}
  - {id: b, command: 'echo ran >>b', dependsOn: [a]}
)",
           R"sh("${run[@]}" 2>log &
await 'test -e a'; slurm-daemon stop controller
await 'grep -q "waiting for Slurm" log'
slurm-daemon start controller; touch go; wait $!)sh");
  EXPECT_EQ(starts("a"), 1U);
  EXPECT_EQ(starts("b"), 1U);
}

// The first submission never arrives. The second does, but its answer does not.
TEST_F(OnSlurm, ASubmissionWithoutAnAnswerRunsOnce) {
  scratch.write("bin/sbatch", R"sh(#!/bin/sh
PATH=${PATH#*:}
case $* in *--test-only*) exec sbatch "$@" ;; esac
if [ -e tried ]; then sbatch "$@"; else touch tried; fi
echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2
exit 1
)sh");
  const auto finished =
      on_slurm("tasks: [{id: a, command: 'echo ran >>a'}]",
               R"(chmod +x bin/sbatch; PATH=$PWD/bin:$PATH "${run[@]}"; jobs_in all)");
  EXPECT_EQ(finished.out, "1\n");
  EXPECT_EQ(starts("a"), 1U);
}

// sbatch itself would sleep and try again for two minutes, and so hold up the cancel.
TEST_F(OnSlurm, AFullClusterIsWaitedForWhileJobsAreStillFollowed) {
  on_slurm(R"(
tasks:
  - {id: runs, command: sh hold runs, cost: 9}
  - {id: waits, command: sh hold waits, cost: 1}
)",
           R"sh("${run[@]}" 2>log &
await 'test -e runs && grep -q "waiting for room" log'
kill -TERM $!; await 'test -s run.json'; wait $! || test $? = 143)sh",
           "MaxJobCount=2");  // That leaves room for one.
  EXPECT_EQ(document()["counts"]["cancelled"], 2);
  EXPECT_EQ(starts("waits"), 0U);
}

// The limits of a user need an accounting database, so a stand-in refuses once in Slurm's words.
TEST_F(OnSlurm, ASubmissionPastTheUsersLimitIsTriedAgain) {
  scratch.write("bin/sbatch", R"sh(#!/bin/sh
PATH=${PATH#*:}
case $* in *--test-only*) ;; *) mkdir tried 2>/dev/null || exec sbatch "$@" ;; esac
echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2
exit 1
)sh");
  on_slurm("tasks: [{id: a, command: 'echo ran >>a'}]",
           R"(chmod +x bin/sbatch; PATH=$PWD/bin:$PATH "${run[@]}")");
  EXPECT_EQ(starts("a"), 1U);
  EXPECT_THAT(document()["notes"].dump(), HasSubstr("waiting for room"));
}

TEST_F(OnSlurm, AfterAKillForMemoryARetryAsksForMore) {
  scratch.write("grow",
                R"sh([ "$TIDEMARK_ATTEMPT" = 1 ] || exec scontrol show job "$SLURM_JOB_ID" >"$1"
dd if=/dev/zero bs=150M count=1 | sleep 600
)sh");
  on_slurm(R"(
tasks:
  - id: declared
    command: sh grow declared
    resources: {memory_mb: 120}
    onFailure: &again {retry: {maximumRetries: 1, initialDelay: 0}}
  - {id: unknown, command: sh grow unknown, onFailure: *again}
)",
           R"sh("${run[@]}" --state-folder 100%j)sh",
           "JobAcctGatherType=jobacct_gather/linux JobAcctGatherFrequency=1 "
           "JobAcctGatherParams=OverMemoryKill");
  EXPECT_THAT(scratch.read("declared"), HasSubstr("MinMemoryNode=240M"));
  EXPECT_THAT(scratch.read("unknown"), HasSubstr("MinMemoryNode=264M")) << "twice the default";
}

TEST_F(OnSlurm, MemoryThatWasRaisedIsCutToWhatSlurmAllows) {
  scratch.write("grow",
                R"sh([ "$TIDEMARK_ATTEMPT" = 1 ] || exec scontrol show job "$SLURM_JOB_ID" >"$AS"
dd if=/dev/zero bs=150M count=1 of=/dev/null
)sh");
  on_slurm(R"(
tasks:
  - id: a
    command: sh grow
    resources: {memory_mb: 100}
    enforceMemory: true
    onFailure: {retry: {maximumRetries: 1, initialDelay: 0}}
)",
           R"sh(AS=partition "${run[@]}" --sbatch-option=-psmall)sh",
           "'PartitionName=small Nodes=n1 MaxMemPerNode=180'");
  EXPECT_THAT(scratch.read("partition"), HasSubstr("MinMemoryNode=175M"));
}

TEST_F(OnSlurm, WhatIsOverAPartitionsLimitsFailsAndWhatIsAtThemRuns) {
  const auto finished = on_slurm(R"(
failFast: false
tasks:
  - {id: day, command: 'true', executionTimeout: 24h}
  - {id: large, command: 'true', resources: {memory_mb: 3000}}
)",
                                 R"sh(export SBATCH_PARTITION=day; ! "${run[@]}"
test "$(jobs_in pending)" = 0
sed -i s/24h/25h/ dag.yaml; ! "${run[@]}")sh",
                                 "'PartitionName=day Nodes=n1 MaxTime=1440 MaxMemPerNode=2000'");
  EXPECT_EQ(task("day")["outcome"], "success");
  EXPECT_THAT(task("large")["error"], HasSubstr("more than partition day allows (MaxMemPerLimit)"));
  EXPECT_THAT(finished.err, HasSubstr("'day' has an executionTimeout over the time limit"));
}

TEST_F(OnSlurm, EachWayToFailIsNamed) {
  on_slurm(R"(
failFast: false
tasks:
  - {id: slow, command: sleep 600, executionTimeout: 0.1s}
  - {id: astray, command: 'true', workingDirectory: /no/such/folder}
  - {id: obliging, command: 'trap "exit 0" TERM; scancel $SLURM_JOB_ID; sleep 600 & wait'}
)",
           R"(! "${run[@]}")");
  EXPECT_EQ(task("slow")["outcome"], "timeout");
  EXPECT_THAT(task("astray")["error"].dump(), HasSubstr("left no record"));
  EXPECT_EQ(task("astray")["duration"], nullptr);
  EXPECT_THAT(task("obliging")["error"].dump(), HasSubstr("was cancelled"));
  EXPECT_EQ(document()["counts"]["failure"], 3);
}

}  // namespace
}  // namespace tidemark::test
