#include "exec/jobserver/make_flags.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace tidemark {
namespace {

TEST(MakeFlags, KeepsWhatWasThereButAnotherJobserver) {
  const JobserverAddress address{5, 7, "/tmp/f"};
  const std::string fifo = R"(TIDEMARK_FIFO=1\ --jobserver-auth=fifo:/tmp/f)";
  const std::string fresh = make_flags("", 4, address);
  EXPECT_EQ(fresh, " -j4 --jobserver-auth=5,7 -- " + fifo);
  EXPECT_EQ(make_flags(fresh, 4, address), fresh);
  EXPECT_EQ(make_flags(R"(ks -j9 --jobserver-auth=3,4 -- CC=a\ -j2)", 4, address),
            R"(ks -j4 --jobserver-auth=5,7 -- CC=a\ -j2 )" + fifo);
  EXPECT_EQ(make_flags("-j 16 -k", 4, address), " -k -j4 --jobserver-auth=5,7 -- " + fifo);
}

TEST(MakeFlags, CargoIsToldWhatMakeKnows) {
  EXPECT_EQ(cargo_make_flags({5, 7, "/tmp/f"}), "-j --jobserver-auth=5,7");
  EXPECT_EQ(cargo_make_flags({5, 7, "/tmp/f", true}), "-j --jobserver-auth=fifo:/tmp/f");
  EXPECT_THAT(make_flags("", 4, {5, 7, "/tmp/f", true}),
              testing::StartsWith(" -j4 --jobserver-auth=fifo:/tmp/f --"));
}

TEST(MakeFlags, TakesOverTheJobsOptionInEachOfItsForms) {
  const auto taken = [](std::string_view line) {
    const auto words = split(line);
    std::vector<std::string> command(words.begin(), words.end());
    const auto jobs = take_jobs_option(command);
    return join(command) + " / " + (jobs ? std::to_string(*jobs) : "none");
  };
  for (const char* line :
       {"make -j8 all", "make all -j 8", "make --jobs=8 all", "make --jobs 8 all"})
    EXPECT_EQ(taken(line), "make all / 8") << line;
  EXPECT_EQ(taken("/usr/bin/make -skj3"), "/usr/bin/make -sk / 3");
  EXPECT_EQ(taken("make -j all"), "make all / none");
  EXPECT_EQ(taken("ninja -j0"), "ninja / none");
  EXPECT_EQ(taken("make -Cj2 -fjobs.mk -- -j2"), "make -Cj2 -fjobs.mk -- -j2 / none");
  EXPECT_EQ(taken("./build.sh -j8"), "./build.sh -j8 / none");
}

}  // namespace
}  // namespace tidemark
