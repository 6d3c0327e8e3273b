#include <gmock/gmock.h>

#include <cmath>

#include "daemon/jobs/runs.h"

namespace tidemark {
namespace {

TEST(LiveRun, AReadingThatRoundingLeftBehindShowsNoNegativeUse) {
  LiveRun run;
  run.take({Seconds(1), Seconds(0.1 + 0.2)});
  run.take({Seconds(2), Seconds(0.3)});
  EXPECT_EQ(run.cpu_percent, 0);
  EXPECT_FALSE(std::signbit(run.cpu_percent));
}

}  // namespace
}  // namespace tidemark
