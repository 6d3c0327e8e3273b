// `agent dag plan` and `agent dag graph`.
#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class DagDrawing : public ShellTest {
 protected:
  Finished dag(const std::string& arguments, const std::string& file) const {
    scratch.write("dag.yaml", file);
    return shell("XDG_STATE_HOME=$PWD TIDEMARK_SOCKET=none agent dag " + arguments + " dag.yaml");
  }

  static constexpr const char* kAwkward = R"(
name: awkward
pool: {cpu_slots: 2}
tasks:
  - {id: a, command: 'false', cost: 3}
  - {id: b, command: 'false', cost: 3}
  - {id: c, command: 'false', cost: 2}
  - {id: d, command: 'false', cost: 2}
  - {id: e, command: 'false', cost: 2}
  - {id: last, command: 'false', cost: 0, dependsOn: [a, e]}
)";
};

TEST_F(DagDrawing, APlanAsJson) {
  const Json plan = Json::parse(dag("plan --json", kAwkward).out);
  EXPECT_EQ(plan["makespan"], 6);
  EXPECT_EQ(plan["bottom_level_makespan"], 7);
  const Json& task = plan["tasks"]["a"];
  EXPECT_EQ(task["finish"].get<double>() - task["start"].get<double>(), 3);
}

TEST_F(DagDrawing, APlanAsAChart) {
  const std::string chart = dag("plan", kAwkward).out;
  EXPECT_THAT(chart, testing::ContainsRegex("\nb +[0-9.]+ m?s +3.00 s +█"));
  EXPECT_THAT(chart, HasSubstr("14.3% less than the 7.00 s"));
}

TEST_F(DagDrawing, APlanSaysWhenCostsAreGuessed) {
  EXPECT_THAT(dag("plan", "{name: x, tasks: [{id: a, command: 'false'}]}").out,
              HasSubstr("The cost of 1 task is a guess"));
}

TEST_F(DagDrawing, AGraphNeedsNoPoolAndKeepsNamesAsText) {
  const std::string file = R"(
name: x
tasks:
  - {id: 'a"]; \N <b>&lt;', command: 'false', resources: {gpu: 99}}
  - {id: end, command: 'false', dependsOn: ['a"]; \N <b>&lt;']}
)";
  EXPECT_THAT(dag("graph", file).out, HasSubstr(R"(  "a\"]; \\N <b>&amp;lt;" -> "end";)"));
  EXPECT_EQ(dag("graph --format mermaid", file).out, R"(flowchart LR
  t0["a#34;#93;#59; #92;N #60;b#62;#38;lt#59;<br>gpu=99"]
  t1["end"]
  t0 --> t1
)");
}

TEST_F(DagDrawing, BothRefuseACycle) {
  for (const char* verb : {"plan", "graph"}) {
    const auto refused = dag(verb, "{name: x, tasks: [{id: a, command: 'true', dependsOn: [a]}]}");
    EXPECT_NE(refused.status, 0);
    EXPECT_THAT(refused.err, HasSubstr("a -> a"));
  }
}

}  // namespace
}  // namespace tidemark::test
