// Reading DAG files.
#include "base/units.h"
#include "dag/fixture.h"

namespace tidemark::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using DagFile = DagTest;

constexpr std::string_view kFullDag = R"(name: full
failFast: false
executionTimeout: 1h
environment: {A: dag, B: dag}
pool: {gpu: 2}
defaults: {executionTimeout: 1m, resources: {memory_mb: 1G}}
tasks:
  - {id: one, command: "cc -c  a.c"}
  - {id: two, command: a | b, dependsOn: one, cost: 90s}
  - id: three
    command: [x, y z]
    resources: {cpu_slots: 0, gpu: 1}
    environment: {B: task}
    statsd: {host: localhost}
    onFailure: {retry: {maximumRetries: 2}}
)";

TEST_F(DagFile, GivesTasksTheDefaultsAndTheirOwnOptions) {
  const DagConfig dag = load(kFullDag).value();
  EXPECT_FALSE(dag.fail_fast);
  EXPECT_EQ(dag.job.execution_timeout, Seconds(3600));
  EXPECT_GT(dag.pool.at("cpu_slots"), 0);
  EXPECT_GT(dag.pool.at("memory_mb"), 0);
  EXPECT_THAT(dag.tasks[0].command, ElementsAre("cc", "-c", "a.c"));
  EXPECT_THAT(dag.tasks[1].command, ElementsAre("/bin/sh", "-c", "a | b"));
  EXPECT_EQ(dag.tasks[1].cost, Seconds(90));
  EXPECT_EQ(dag.tasks[0].options, dag.tasks[1].options);
  const TaskConfig& three = dag.tasks[2];
  EXPECT_EQ(three.resources, (Amounts{{"cpu_slots", 0}, {"gpu", 1}, {"memory_mb", 1024}}));
  EXPECT_EQ(three.options->execution_timeout, Seconds(60));
  EXPECT_EQ(three.options->environment.variables().at("A"), "dag");
  EXPECT_EQ(three.options->environment.variables().at("B"), "task");
}

TEST_F(DagFile, CrossesTheWireWhole) {
  const std::string bytes = encode_dag(load(kFullDag).value());
  const DagConfig dag = decode_dag(bytes).value();
  EXPECT_EQ(encode_dag(dag), bytes);
  EXPECT_EQ(dag.tasks[2].options->retry.maximum_retries, 2);
  EXPECT_EQ(dag.tasks[2].options->statsd->prefix, "tidemark.full");
  EXPECT_FALSE(decode_dag(bytes.substr(0, bytes.size() / 2)));
}

TEST_F(DagFile, MayBeSavedOnWindows) {
  const DagConfig dag =
      load("\xEF\xBB\xBFtasks:\r\n\r\n  - id: a\r\n    command: |\r\n      true\r\n").value();
  EXPECT_EQ(dag.job.name, "dag");
  EXPECT_THAT(dag.tasks[0].command, ElementsAre("true"));
}

TEST(SimpleCommand, IsLeftToTheShellIfTheShellWouldDoMore) {
  for (const char* line : {"cd /tmp", "A=1 make", "ls *.c", "ls ~", "a\nb", "exit 1", "x 'y'", ""})
    EXPECT_FALSE(split_simple_command(line)) << line;
  EXPECT_THAT(*split_simple_command("make CC=gcc"), ElementsAre("make", "CC=gcc"));
}

TEST_F(DagFile, IsRefusedBeforeAnythingStarts) {
  const std::map<std::string, std::vector<std::string>> refusals{
      {"{id: b, command: x, dependsOn: [c]}, {id: c, command: x, dependsOn: [b]}",
       {"cycle", "b", "c"}},
      {"{id: b, command: x, dependsOn: [nope]}", {"nope"}},
      {"{id: first, command: x}", {"first"}},
      {"{id: b, command: x, resources: {gpu: -1}}", {"negative"}},
      {"{id: huge, command: x, resources: {gpu: 8}}", {"huge", "gpu=8", "gpu=4"}},
      {"{id: b, command: x, dependson: [first]}", {"dag.yaml:2", "did you mean 'dependsOn'"}},
      {"{id: b, command: x, enforceMemory: true}", {"no memory to enforce"}},
      {"{id: b}", {"no command"}}};
  scratch.write("run.json", "earlier");
  for (const auto& [tasks, words] : refusals) {
    write_dag("pool: {gpu: 4}\ntasks: [{id: first, command: touch ran}, " + tasks + "]");
    const Finished refused = shell(documented());
    EXPECT_EQ(refused.status, 125);
    for (const std::string& word : words) EXPECT_THAT(refused.err, HasSubstr(word));
  }
  EXPECT_FALSE(exists(scratch.path() / "ran"));
  EXPECT_EQ(scratch.read("run.json"), "earlier");
}

TEST_F(DagFile, SaysWhereAMisplacedKeyBelongs) {
  EXPECT_THAT(load("resources: {gpu: 1}\ntasks: []").error().message, HasSubstr("to a task"));
  EXPECT_THAT(load("dags: [{name: a, tasks: []}]").error().message, HasSubstr("one entry"));
}

TEST_F(DagFile, IsNeverOverwrittenByAnOutput) {
  const std::string text = "tasks: [{id: a, command: 'true'}]";
  write_dag(text);
  for (const char* use : {"run -o", "run --trace", "run --html", "plan -o", "graph -o"})
    EXPECT_THAT(shell(fmt::format("agent dag {} ./dag.yaml dag.yaml", use)).err,
                HasSubstr("is the DAG file"));
  EXPECT_EQ(scratch.read("dag.yaml"), text);
}

}  // namespace
}  // namespace tidemark::test
