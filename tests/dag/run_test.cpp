// `agent dag run` on real processes.
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>

#include "dag/fixture.h"

namespace tidemark::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using DagRunning = DagTest;

std::string training(int gpus, std::string_view in_resnet, std::string_view in_bert) {
  return fmt::format(R"(pool: {{gpu: {}, cpu_slots: 4}}
tasks:
  - {{id: fetch, command: "echo \"[$CUDA_VISIBLE_DEVICES]\" >fetch"}}
  - {{id: resnet, command: "echo $CUDA_VISIBLE_DEVICES >resnet; {}", dependsOn: fetch, resources: {{gpu: 2}}, cost: 120}}
  - {{id: bert, command: "echo $CUDA_VISIBLE_DEVICES $TIDEMARK_GRANT_GPU >bert; {}", dependsOn: fetch, resources: {{gpu: 3}}, cost: 300}}
  - {{id: ensemble, command: "true", dependsOn: [resnet, bert], resources: {{gpu: 1}}, cost: 60}})",
                     gpus, in_resnet, in_bert);
}

TEST_F(DagRunning, WithFourGpusBertGoesFirst) {
  write_dag(training(4, "test -e bert", "test ! -e resnet"));
  const Json done = run();
  EXPECT_EQ(done["state"], "success");
  EXPECT_EQ(done["peak_utilization"]["gpu"], 3);
  EXPECT_EQ(done["critical_path"].size(), 3);
  EXPECT_EQ(scratch.read("fetch"), "[]\n");
}

TEST_F(DagRunning, WithFiveGpusTheyOverlap) {
  write_dag(training(5, "await bert", "await resnet"));
  EXPECT_EQ(run()["peak_utilization"]["gpu"], 5);
  EXPECT_EQ(scratch.read("bert"), "0,1,2 3\n");
  EXPECT_EQ(scratch.read("resnet"), "3,4\n");
}

TEST_F(DagRunning, MeasuresTasksSideBySideApart) {
  NEEDS_ROOT();
  write_dag(R"(pool: {cpu_slots: 3}
tasks:
  - {id: a, command: "await b | workload hold-until-told 30 | { read x; touch a; }"}
  - {id: b, command: "await a | workload hold-until-told 60 | { read x; touch b; }"}
  - {id: plain, command: workload hold 10}
  - {id: unseen, command: "true", monitorResources: false})");
  const Json tasks = run()["tasks"];
  EXPECT_THAT(mib(tasks["a"]["resources"]["max_memory_bytes"]), Between(60, 64));  // Each adds 30.
  EXPECT_THAT(mib(tasks["b"]["resources"]["max_memory_bytes"]), Between(90, 94));
  EXPECT_EQ(tasks["b"]["resources"]["exact"], true);
  EXPECT_EQ(tasks["plain"]["resources"]["processes"], 1);
  EXPECT_EQ(tasks["unseen"]["resources"], nullptr);
}

TEST_F(DagRunning, SamplingTellsWhoseEachOrphanIs) {
  write_dag(R"(pool: {cpu_slots: 2}
tasks:
  - id: a
    command: |
      (setsid await over & echo $! > a1); (env -i /bin/sh tools/await over & echo $! > a2)
      touch a; await b
  - {id: b, command: "await a; (await over & echo $! > b1); touch b"})");
  const Json tasks = run("--source proc")["tasks"];
  const auto owners_of = [&](const char* orphan) {
    std::string owners;
    for (const auto& [id, task] : tasks.items())
      for (const Json& process : task["resources"]["top_processes"])
        if (process["pid"] == std::stoi(scratch.read(orphan))) owners += id;
    return owners;
  };
  EXPECT_EQ(owners_of("a1"), "a");
  EXPECT_EQ(owners_of("a2"), "a");
  EXPECT_EQ(owners_of("b1"), "b");
}

TEST_F(DagRunning, KeepsEachTasksOutputWholeAndTogether) {
  write_dag(R"(pool: {cpu_slots: 2}
tasks:
  - {id: a, command: "echo a1; touch a; await b; echo a2; echo oops >/dev/stderr"}
  - {id: b, command: "await a; echo b1; touch b; await next; seq 200000"}
  - {id: next, command: touch next, dependsOn: a})");
  const Finished done = shell(dag_run());
  EXPECT_EQ(done.out, "a1\na2\nb1\n" + shell("seq 200000").out);
  EXPECT_THAT(done.err, HasSubstr("── a\noops\n"));
  EXPECT_THAT(done.err, ContainsRegex("critical path .*b"));
  EXPECT_EQ(Json::parse(shell(dag_run("--json")).out)["counts"]["success"], 3);
}

TEST_F(DagRunning, GivesATaskItsSurroundings) {
  scratch.write("sub/vars", "A=file\nB=file\n");
  write_dag(R"(tasks:
  - {id: a, command: "echo $A $B $TIDEMARK_TASK_ID ${PWD##*/}; cat", workingDirectory: sub,
     env_file: sub/vars, environment: {B: task}}
  - {id: b, command: await dag.yaml, dependsOn: a, environment: {PATH: /usr/bin}})");
  const Finished done = shell(dag_run());
  EXPECT_EQ(done.out, "file task a sub\n");
  EXPECT_THAT(done.err, HasSubstr("cannot run await"));
}

TEST_F(DagRunning, AFailureStopsItsDescendantsAndWithFailFastAll) {
  const std::string tasks = R"(pool: {cpu_slots: 1}
tasks:
  - {id: bad, command: exit 3, cost: 5, onFailure: {retry: {maximumRetries: 0}}}
  - {id: child, command: "true", dependsOn: bad, cost: 1}
  - {id: apart, command: "true", cost: 1})";
  write_dag(tasks);
  EXPECT_EQ(shell(documented()).status, 1);
  EXPECT_EQ(document()["tasks"]["bad"]["exit_code"], 3);
  EXPECT_EQ(document()["tasks"]["apart"]["outcome"], "skipped");
  write_dag("failFast: false\n" + tasks);
  EXPECT_EQ(run()["tasks"]["apart"]["outcome"], "success");
  EXPECT_THAT(document()["tasks"]["child"]["why"], HasSubstr("'bad'"));
}

TEST_F(DagRunning, RetriesATaskThatTimedOut) {
  write_dag(R"(tasks:
  - {id: a, command: await never, executionTimeout: 0.05,
     onFailure: {retry: {maximumRetries: 2, initialDelay: 0.01}}})");
  const Json task = run()["tasks"]["a"];
  EXPECT_EQ(task["outcome"], "timeout");
  EXPECT_EQ(task["attempts"], 3);
}

TEST_F(DagRunning, CtrlCEndsEveryTree) {
  for (const char* source : {"auto", "proc"}) {
    write_dag(fmt::format(R"(tasks:
  - {{id: done, command: "setsid await never & echo $! >left-{0}"}}
  - {{id: a, command: "(setsid await never & echo $! >orphan-{0}); await never", dependsOn: done}}
  - {{id: later, command: "true", dependsOn: a}})",
                          source));
    Running runner = start(documented(fmt::format("--source {}", source)), Terminal::yes);
    const pid_t orphan = pid_in(fmt::format("orphan-{}", source));
    const pid_t left = pid_in(fmt::format("left-{}", source));
    runner.send("\x03");
    EXPECT_EQ(runner.finish().status, 128 + SIGINT);
    EXPECT_TRUE(eventually([&] { return !is_running(orphan) && !is_running(left); }));
    EXPECT_EQ(document()["state"], "cancelled");
    EXPECT_EQ(document()["tasks"]["a"]["outcome"], "cancelled");
    EXPECT_EQ(document()["tasks"]["later"]["attempts"], 0);
  }
}

TEST_F(DagRunning, ATaskThatHasEndedUnseenIsNotCancelled) {
  write_dag(
      "tasks: [{id: a, command: echo $$ >root; await go}, {id: b, command: x, dependsOn: a}]");
  Running runner = start(documented());
  const pid_t root = pid_in("root");
  kill(runner.pid(), SIGSTOP);
  EXPECT_TRUE(eventually([&] { return is_in_state(runner.pid(), 'T'); }));
  scratch.write("go", "");
  EXPECT_TRUE(eventually([&] { return is_in_state(root, 'Z'); }));
  kill(runner.pid(), SIGTERM);
  kill(runner.pid(), SIGCONT);
  EXPECT_EQ(runner.finish().status, 128 + SIGTERM);
  EXPECT_EQ(document()["tasks"]["a"]["outcome"], "success");
  EXPECT_EQ(document()["tasks"]["b"]["attempts"], 0);
}

TEST_F(DagRunning, ATaskThatWantsTheTerminalFailsAndDoesNotHang) {
  write_dag("tasks: [{id: a, command: read answer </dev/tty}]");
  EXPECT_EQ(start(documented(), Terminal::yes).finish().status, 1);
  EXPECT_THAT(document()["tasks"]["a"]["error"], HasSubstr("terminal"));
}

TEST_F(DagRunning, ResumesOnlyWhatDidNotSucceedOrHasChanged) {
  const auto dag = [](std::string_view second) {
    return fmt::format(R"(tasks:
  - {{id: a, command: echo a}}
  - {{id: b, command: echo {}, dependsOn: a}}
  - {{id: c, command: echo c, dependsOn: b}}
  - {{id: d, command: echo d; test -e mended, dependsOn: c}})",
                       second);
  };
  write_dag(dag("b"));
  EXPECT_EQ(shell(dag_run("--resume")).out, "a\nb\nc\nd\n");
  EXPECT_EQ(shell(dag_run("--resume")).out, "d\n");
  scratch.write("mended", "");
  write_dag(dag("B"));
  EXPECT_EQ(shell(documented("--resume")).out, "B\nc\nd\n");
  EXPECT_EQ(document()["tasks"]["a"]["resumed"], true);
  EXPECT_EQ(document()["tasks"]["a"]["exit_code"], 0);
  EXPECT_EQ(shell(dag_run("--resume")).out, "");
  EXPECT_EQ(shell(dag_run()).out, "a\nB\nc\nd\n");
}

TEST_F(DagRunning, WhatWasDoneInAnotherFolderIsNotResumed) {
  write_dag("tasks: [{id: a, command: touch made}]");
  shell("agent dag run dag.yaml --state-folder kept");
  shell("mkdir other; cd other; agent dag run ../dag.yaml --state-folder ../kept --resume");
  EXPECT_TRUE(exists(scratch.path() / "other/made"));
}

TEST_F(DagRunning, ResumesAfterACrashAndEndsWhatItLeft) {
  write_dag(R"(tasks:
  - {id: a, command: echo a}
  - {id: b, command: "[ -e stray ] || { echo $$ >stray; await never; }; echo b", dependsOn: a})");
  Running crashing = start(dag_run());
  const pid_t stray = pid_in("stray");
  const char* journal = "state/tidemark/dags/*/journal";
  ASSERT_TRUE(eventually(
      [&] { return shell(fmt::format("grep -q '^launched.b' {}", journal)).status == 0; }));
  EXPECT_THAT(shell(dag_run("--resume")).err, HasSubstr("another run of this DAG is going on"));
  kill(crashing.pid(), SIGKILL);
  crashing.finish();
  shell(fmt::format(R"(printf 'succeeded\tb\t12' >>$(echo {}))", journal));  // A torn line.
  EXPECT_TRUE(is_running(stray));
  EXPECT_EQ(shell(dag_run("--resume")).out, "b\n");
  EXPECT_FALSE(is_running(stray));
}

TEST_F(DagRunning, AFloodOfTinyTasksIsJournalledAndToldInFull) {
  std::string tasks;
  std::vector<std::string> ids;
  for (int i = 0; i < 300; ++i)
    tasks +=
        fmt::format("- {{id: {}, command: /bin/true}}\n", ids.emplace_back(fmt::format("t{}", i)));
  write_dag(fmt::format("tasks:\n{}- {{id: last, command: await go; echo last, dependsOn: [{}]}}",
                        tasks, join(ids, ", ")));
  Running crashing = start(dag_run() + " 2>progress");
  EXPECT_TRUE(eventually([&] {
    return shell(
               "grep -c '^succeeded\\|^launched.last' state/tidemark/dags/*/journal; grep -c '] "
               "t[0-9]*  [0-9]' progress")
               .out == "301\n300\n";
  }));
  kill(crashing.pid(), SIGKILL);
  crashing.finish();
  scratch.write("go", "");
  const Json done = run("--resume");
  EXPECT_EQ(done["tasks"]["last"]["resumed"], false);
  for (const std::string& id : ids) EXPECT_EQ(done["tasks"][id]["resumed"], true) << id;
}

// Several threads start such tasks, and any may reap one before its own has seen it start.
TEST_F(DagRunning, InAFloodEachTaskKeepsItsOwnPathOutputAndStatus) {
  constexpr int kTasks = 600;
  std::filesystem::create_directories(scratch.path() / "yes");
  std::filesystem::create_directories(scratch.path() / "no");
  std::filesystem::create_symlink("/bin/echo", scratch.path() / "yes/answer");
  std::filesystem::create_symlink("/bin/false", scratch.path() / "no/answer");
  const std::array<const char*, 3> paths{"nowhere:yes", "no:yes", "nowhere"};
  std::string yaml = "failFast: false\npool: {cpu_slots: 3}\ntasks:\n";
  for (int i = 0; i < kTasks; ++i)
    yaml += fmt::format("- {{id: t{0}, command: [answer, t{0}], environment: {{PATH: '{1}'}}}}\n",
                        i, paths.at(i % 3));
  write_dag(yaml);
  const Finished done = shell(documented() + " 2>progress");
  const Json tasks = document()["tasks"];
  const std::array statuses{0, 1, 127};
  std::vector<std::string> answers;
  for (int i = 0; i < kTasks; ++i) {
    const std::string id = fmt::format("t{}", i);
    EXPECT_EQ(tasks[id]["exit_code"], statuses.at(i % 3)) << id;
    if (i % 3 == 0) answers.push_back(id);
  }
  EXPECT_THAT(split(done.out), testing::UnorderedElementsAreArray(answers));
}

TEST_F(DagRunning, CtrlCEndsAFlood) {
  std::string yaml =
      "pool: {cpu_slots: 3}\ndefaults: {onFailure: {retry: {maximumRetries: -1, initialDelay: "
      "0}}}\ntasks:\n";
  for (int i = 0; i < 3; ++i) yaml += fmt::format("- {{id: t{}, command: /bin/false}}\n", i);
  write_dag(yaml);
  Running flood = start(documented() + " 2>progress");
  EXPECT_TRUE(eventually([&] { return to_number(trim(shell("wc -l <progress").out)) > 300; }));
  kill(flood.pid(), SIGINT);
  flood.finish();
  EXPECT_EQ(document()["state"], "cancelled");
}

TEST_F(DagRunning, RunsWithNowhereToKeepItsState) {
  write_dag("tasks: [{id: a, command: 'true'}]");
  const Json done = run("--state-folder dag.yaml/state");
  EXPECT_EQ(done["state"], "success");
  EXPECT_THAT(done["notes"].dump(), HasSubstr("cannot be resumed"));
}

// By bottom level the two long tasks go first, and the whole takes 700. A plan takes 600.
TEST_F(DagRunning, StartsTasksInThePlansOrder) {
  write_dag(R"(pool: {cpu_slots: 2}
defaults: {command: "true", cost: 200}
tasks: [{id: long1, cost: 300}, {id: long2, cost: 300}, {id: a}, {id: b}, {id: c}])");
  const auto long_ones_go_first = [](const Json& done) {
    const auto at = [&](const char* id) -> std::string { return done["tasks"][id]["started_at"]; };
    return std::max(at("long1"), at("long2")) < std::min({at("a"), at("b"), at("c")});
  };
  EXPECT_TRUE(long_ones_go_first(run("--no-plan")));
  EXPECT_FALSE(long_ones_go_first(run()));
  EXPECT_EQ(document()["followed_plan"], false);  // They took nothing like their costs.
}

TEST_F(DagRunning, WritesATraceAPageAndToStatsd) {
  const Fd statsd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  if (statsd.get() < 0) FAIL();
  ASSERT_EQ(bind(statsd.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(statsd.get(), reinterpret_cast<sockaddr*>(&address), &size);
  write_dag(
      fmt::format("tasks: [{{id: only, command: 'true', statsd: {{host: 127.0.0.1, port: {}}}}}]",
                  ntohs(address.sin_port)));
  EXPECT_EQ(shell(dag_run("--trace trace.json --html page.html")).status, 0);
  EXPECT_THAT(Json::parse(scratch.read("trace.json"))["traceEvents"].dump(), HasSubstr("only"));
  EXPECT_THAT(scratch.read("page.html"), HasSubstr("critical_path"));
  for (const char* line : {"tidemark.dag.only.start:1|g", "tidemark.dag.only.success:1|g"}) {
    std::string datagram(1000, '\0');
    ASSERT_TRUE(wait_readable({statsd.get()}, now() + Seconds(30)));
    recv(statsd.get(), datagram.data(), datagram.size(), 0);
    EXPECT_THAT(datagram, HasSubstr(line));
  }
}

TEST_F(DagRunning, AResumeNeverTrustsTheRunBeforeOneThatMetAFullDisk) {
  NEEDS_ROOT();
  write_dag("tasks: [{id: a, command: 'test ! -e block && cp in out'}]");
  scratch.write("script", R"(mkdir small; mount -t tmpfs -o size=64k none small
run="agent dag run dag.yaml --state-folder small"
echo 1 >in; $run
cat /dev/zero >small/fill
$run --resume; echo $?
echo 2 >in; touch block; $run; echo $?
rm block small/fill; $run --resume; cat out)");
  EXPECT_EQ(shell("unshare -m sh script").out, "125\n1\n2\n");
}

}  // namespace
}  // namespace tidemark::test
