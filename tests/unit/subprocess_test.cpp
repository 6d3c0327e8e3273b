#include "exec/subprocess.h"

#include <gmock/gmock.h>

#include <array>

namespace tidemark {
namespace {

using testing::HasSubstr;

Subprocess start_shell(const std::string& script, const Subprocess::Options& options = {}) {
  return Subprocess::start({.arguments = {"sh", "-c", script}}, options).value();
}

std::string read_piece(Subprocess& helper) {
  std::array<char, 64> buffer{};
  return {buffer.data(), helper.read_some(buffer)};
}

TEST(Subprocess, TakesAndGivesMoreThanAPipeHolds) {
  const std::string input(1'000'000, 'x');
  Subprocess helper = start_shell("cat; echo done >&2", {.input = input});
  ASSERT_TRUE(helper.wait());
  EXPECT_EQ(helper.output(), input);
  EXPECT_EQ(helper.output(2), "xx");
  EXPECT_EQ(helper.errors(), "done\n");
}

TEST(Subprocess, AnErrorSaysHowItFailed) {
  EXPECT_EQ(start_shell("echo no >&2; exit 3").wait().error().message, "sh exited with 3: no");
  EXPECT_EQ(start_shell("kill -KILL $$").wait().error().message, "sh was ended by signal 9");
  EXPECT_THAT(start_shell("sleep 600", {.timeout = Seconds(0.05)}).wait().error().message,
              HasSubstr("sh timed out after"));
  EXPECT_THAT(output_of({"/no/such/program"}).error().message, HasSubstr("/no/such/program"));
}

TEST(Subprocess, StreamsOutputBeforeItsEnd) {
  Subprocess helper = start_shell("echo early; sleep 600", {.streams_output = true});
  EXPECT_EQ(read_piece(helper), "early\n");
  EXPECT_FALSE(helper.poll());
}

TEST(Subprocess, ItsWholeGroupEndsWithIt) {
  Fd grandchild;
  {
    Subprocess helper = start_shell("sleep 600 & echo $!; wait", {.streams_output = true});
    grandchild = open_pidfd(std::stoi(read_piece(helper)));
  }
  if (!grandchild) GTEST_SKIP() << "needs pidfds";
  EXPECT_TRUE(wait_readable({grandchild.get()}, now() + Seconds(30)));
}

}  // namespace
}  // namespace tidemark
