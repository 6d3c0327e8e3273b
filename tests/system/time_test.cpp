// `agent time` beside the real GNU time.
#include <regex>

#include "support/shell.h"

namespace tidemark::test {
namespace {

class Time : public ShellTest {
 protected:
  void SetUp() override { NEEDS(access("/usr/bin/time", X_OK) == 0, "GNU time"); }

  // `script` calls the timer as $T. With `figures` false, only the shape of each number counts.
  void expect_same(const std::string& script, bool figures = true) const {
    const auto seen = [&](const char* timer) {
      const Finished run = shell(fmt::format("rm -f log; T='{}'; {}", timer, script));
      std::string text = fmt::format("{}|{}", run.out, run.err);
      text = std::regex_replace(text, std::regex("/usr/bin/time:"), "agent:");
      if (!figures)
        text = std::regex_replace(text, std::regex(R"((\d+|\?)(?=%)|([.:]\d\d)|\d+)"), "9");
      return fmt::format("{}|{}", run.status, text);
    };
    EXPECT_EQ(seen("agent time"), seen("/usr/bin/time")) << script;
  }
};

TEST_F(Time, PrintsTheSameLayouts) {
  for (const char* options :
       {"", "-p", "-v", "--portability", "--verb", "-pv", "-vp", "-p -f %e", "-f %e -p", "-q"})
    for (const char* command : {"true", "false", "sh -c 'kill $$'"})
      expect_same(fmt::format("$T {} {}", options, command), false);
}

TEST_F(Time, KnowsEverySpecifier) {
  expect_same(
      R"($T -f '%C|%D|%K|%W|%X|%Z|%k|%p|%r|%s|%t|%x|%%|%y|\t|\n|\\|\q' sh -c 'exit 7' 'two words')");
  expect_same("$T -f '%E %F %I %M %O %P %R %S %U %c %e %w' sleep 0.01", false);
  expect_same("$T -f 'ends with %' true; $T -f '' true; $T -f '%x' sh -c 'kill -9 $$'");
}

TEST_F(Time, TakesItsFormatFromTheEnvironment) {
  expect_same("TIME='from %C' $T true; TIME=unused $T -f given true; TIME= $T true");
}

TEST_F(Time, WritesAndAppendsToAFile) {
  expect_same(
      "$T -o log -f one true; $T -o log -f two false; $T -a --output=log -qf three false; cat log");
}

TEST_F(Time, ExitsTheSame) {
  for (const char* command :
       {"sh -c 'exit 200'", "sh -c 'kill -INT $$'", "no-such-program", "/etc/passwd", "-- echo -p"})
    expect_same(fmt::format("$T -f %x {}", command));
  for (const char* misuse : {"", "-z true", "-f", "-o no/such/folder true"})
    expect_same(fmt::format("$T {} 2>/dev/null", misuse));
}

TEST_F(Time, MaxRssStillMeansTheLargestProcess) {
  const auto kib = [&](const char* timer) {
    return std::stod(
        shell(fmt::format("{} sh -c 'workload side-by-side; workload hold 64'", timer)).err);
  };
  EXPECT_NEAR(kib("agent time -f %M"), kib("/usr/bin/time -f %M"), 1024);
  EXPECT_NEAR(kib("agent time -f '%M %{exact}'"), kib("/usr/bin/time -f %M"), 1024);
}

TEST_F(Time, FieldsGiveTheTreesFigures) {
  NEEDS_ROOT();
  const auto run = shell(
      "agent time -f '%{max_memory_bytes} %{processes} %{source} %{exact}' workload side-by-side");
  EXPECT_THAT(mib(std::stod(run.err)), Between(120, 122));
  EXPECT_THAT(run.err, testing::EndsWith(" 7 ebpf true\n"));
  EXPECT_EQ(shell("agent time -f '%{peak}' echo started").status, 125);
}

}  // namespace
}  // namespace tidemark::test
