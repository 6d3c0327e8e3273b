// No route, state file or report shows a secret, or a part of one.
#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Secrets : public DaemonTest {
 protected:
  static constexpr const char* kSecret = "Z_Z_-0123456789-abcdefghij";

  // The script `pass` gives its argument to processes in whose command lines it is cut at each
  // place.
  void SetUp() override {
    scratch.write("pass",
                  "for n in 1 215 225 230 990; do\n"
                  "  sh -c 'sleep .05; :' $(printf %0${n}d 0) \"$1\"\ndone\n");
  }
  void expect_hidden(const std::string& route) const {
    EXPECT_THAT(http(route), AllOf(HasSubstr("[redacted]"), Not(HasSubstr("Z_")))) << route;
  }
  [[nodiscard]] std::string files_with_it(const std::string& places) const {
    return shell("grep -rl Z_Z_ " + places).out;
  }
};

TEST_F(Secrets, AreInNoRouteAndNoStateFile) {
  scratch.write("env", fmt::format("LATE_TOKEN=late-{}\n", kSecret));
  run_daemon(
      fmt::format("[{{name: job, secrets: [{0}], concurrencyPolicy: Replace, command: "
                  "'sh pass {0}'}}]",
                  kSecret),
      fmt::format("watch: [{{name: named, secrets: [{0}]}}]\n"
                  "dags: [{{name: dag, secrets: [{0}], tasks: [{{id: a, command: sh pass {0}}}, "
                  "{{id: b, env_file: env, command: 'sh pass $LATE_TOKEN; false'}}, "
                  "{{id: never, dependsOn: [b], command: echo {0}}}]}}]",
                  kSecret));
  shell("agent start job; agent start job; agent start job; agent start dag");
  shell(fmt::format("agent run --name named -- sh pass {}", kSecret));
  await_runs("job", 3);
  await_runs("dag", 1);
  for (const char* route : {"/jobs", "/jobs/job/runs", "/jobs/job/workers", "/jobs/named/runs",
                            "/jobs/named/workers", "/dags/dag", "/dags/dag/runs/latest"})
    expect_hidden(route);
  EXPECT_THAT(http("/dags/dag/runs/latest"), Not(HasSubstr("late-")));
  EXPECT_EQ(files_with_it("state"), "");
}

TEST_F(Secrets, AreInNoReportUnlessThatIsAskedFor) {
  scratch.write("dag.yaml", "tasks: [{id: a, command: 'sh pass $API_TOKEN'}]");
  const auto reports_of = [&](const std::string& verb, const std::string& what) {
    shell(
        fmt::format("rm -rf out; mkdir out; API_TOKEN={} agent {} --json -o out/json --html "
                    "out/html --trace out/trace {}",
                    kSecret, verb, what));
    return scratch.read("out/json");
  };
  const std::string command = fmt::format("-- sh pass {}", kSecret);
  for (const auto& [verb, what] :
       {std::pair{"run", command}, {"run", "--source proc " + command}, {"dag run", "dag.yaml"}}) {
    EXPECT_THAT(reports_of(verb, what), HasSubstr("[redacted]")) << verb << what;
    EXPECT_EQ(files_with_it("out state-home"), "");
  }
  EXPECT_THAT(reports_of("run", "--no-redact " + command), HasSubstr(kSecret));
}

TEST_F(Secrets, OfAProcessThatIsAttachedToAreFoundInItsOwnEnvironment) {
  Running other = start(fmt::format("API_TOKEN={0} exec sh -c 'echo; read x' {0}", kSecret));
  other.read_line();
  EXPECT_THAT(shell(fmt::format("agent attach --json --for 10ms {}", other.pid())).out,
              AllOf(HasSubstr("read x [redacted]"), Not(HasSubstr("Z_"))));
}

TEST_F(Secrets, OfAnEarlierRunAreHiddenWhenItIsResumed) {
  const std::string tasks = fmt::format(
      "tasks: [{{id: a, command: 'true {}'}}, {{id: b, command: 'false', dependsOn: [a]}}]",
      kSecret);
  scratch.write("dag.yaml", tasks);
  shell("agent dag run dag.yaml");
  scratch.write("dag.yaml", fmt::format("secrets: [{}]\n{}", kSecret, tasks));
  EXPECT_THAT(shell("agent dag run --resume --json -o - dag.yaml").out,
              AllOf(HasSubstr("\"resumed\":true"), Not(HasSubstr("Z_"))));
  EXPECT_EQ(files_with_it("state-home"), "");
}

TEST_F(Secrets, AreNotInTheWordsOfAnAlert) {
  run_daemon(fmt::format("[{{name: a, secrets: [{0}], expect: {0}, command: 'true'}}]", kSecret));
  run_once("a");
  expect_hidden("/alerts");
}

}  // namespace
}  // namespace tidemark::test
