#include "measure/tree/series.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/units.h"
#include "measure/meter.h"

namespace tidemark {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(Series, MergesToMeanCpuAndPeakMemory) {
  Series series(Seconds(1), 2);
  series.extend(Seconds(1), Seconds(1), {10, 1});
  series.extend(Seconds(2), Seconds(0), {5, 7});
  series.extend(Seconds(2.5), Seconds(1), {3, 3});
  EXPECT_THAT(series.points(), ElementsAre(FieldsAre(from_unix_time(2), 50, 10, 7),
                                           FieldsAre(from_unix_time(2.5), 200, 3, 3)));
}

TEST(Series, SpreadsALateReadingOverTheBucketsThatItSpans) {
  Series series(Seconds(1), 10);
  series.extend(Seconds(2), Seconds(1), {4, 4});
  EXPECT_THAT(series.points(), ElementsAre(FieldsAre(from_unix_time(1), 50, 4, 4),
                                           FieldsAre(from_unix_time(2), 50, 4, 4)));
}

TEST(Series, WithNoHistoryIsEmpty) {
  Series series(Seconds(1), 0);
  series.extend(Seconds(5), Seconds(1), {1, 1});
  series.raise(Seconds(1), {2, 2});
  EXPECT_THAT(series.points(), testing::IsEmpty());
}

RC_GTEST_PROP(Series, StaysBoundedAndUniformAndLosesNothing, ()) {
  const auto capacity = *rc::gen::inRange<std::size_t>(1, 12);
  const Seconds interval(0.1);
  Series series(interval, capacity);
  int ticks = 0;
  double cpu = 0;
  Bytes peak = 0;
  for (const Bytes memory : *rc::gen::nonEmpty<std::vector<std::uint16_t>>()) {
    ticks += *rc::gen::inRange(1, 5);
    series.extend(interval * ticks, Seconds(memory % 7), {memory, memory});
    cpu += static_cast<double>(memory % 7);
    peak = std::max(peak, memory);
  }
  const auto points = series.points();
  RC_ASSERT(points.size() <= capacity);
  RC_ASSERT(std::ranges::max(points, {}, &SeriesPoint::max_memory).max_memory == peak);
  Moment from;
  for (const SeriesPoint& point : points) {
    if (&point != &points.back())
      RC_ASSERT(std::abs((point.until - from).count() - unix_time(points[0].until)) < 1e-9);
    cpu -= point.cpu_percent / 100 * (point.until - from).count();
    from = point.until;
  }
  RC_ASSERT(std::abs(cpu) < 0.00051 * unix_time(from));  // A percentage has one decimal.
}

TEST(Suggestion, AddsMappedPagesPageTablesAndATenth) {
  EXPECT_EQ(suggest_memory({.max_memory_bytes = 900 * kMiB,
                            .max_mapped_bytes = 60 * kMiB,
                            .max_page_table_bytes = 40 * kMiB}),
            1100 * kMiB);
  EXPECT_EQ(suggest_memory({.max_memory_bytes = kMiB, .max_process_rss_bytes = 72 * kMiB + 1}),
            73 * kMiB);
}

}  // namespace
}  // namespace tidemark
