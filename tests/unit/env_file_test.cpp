#include "config/text/environment.h"

#include <gmock/gmock.h>

#include "exec/spawn.h"

namespace tidemark {
namespace {

using testing::StartsWith;

TEST(EnvFile, ReadsWhatPeopleWrite) {
  EXPECT_EQ(parse_env_file("\xEF\xBB\xBF# a=b\r\n\r\nexport A=1\r\n  B = two words # why\r\n"
                           "C=a#b=c\nD=\nE= # none\nexport=$A\nA=last",
                           "f")
                .value(),
            (Variables{{"A", "last"},
                       {"B", "two words"},
                       {"C", "a#b=c"},
                       {"D", ""},
                       {"E", ""},
                       {"export", "$A"}}));
}

TEST(EnvFile, QuotesAsAShellDoes) {
  const auto* text = R"(A=' # \' # why
B="say \"hi\" \\ \n"
C="two
lines")";
  EXPECT_EQ(parse_env_file(text, "f").value(),
            (Variables{{"A", " # \\"}, {"B", R"(say "hi" \ \n)"}, {"C", "two\nlines"}}));
}

TEST(EnvFile, NamesTheLineButNoSecret) {
  for (const char* line :
       {"hunter2", "A='hunter2", "A='x'hunter2", "1A=hunter2", "=hunter2", "A B=hunter2"}) {
    const auto message =
        parse_env_file(std::string("OK='1\n2'\n") + line + "\nZ=1", "f").error().message;
    EXPECT_THAT(message, StartsWith("f:3: ")) << line;
    EXPECT_THAT(message, testing::Not(testing::HasSubstr("hunter2")));
  }
  EXPECT_THAT(parse_env_file({"A=\0", 3}, "f").error().message, StartsWith("f:1: a NUL byte"));
}

}  // namespace
}  // namespace tidemark
