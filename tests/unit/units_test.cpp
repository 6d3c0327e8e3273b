#include "base/units.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"

namespace tidemark {
namespace {

TEST(Sizes, ReadAsPeopleTypeThem) {
  for (const auto& [text, bytes] : std::map<std::string, Bytes>{{"512M", 512 * kMiB},
                                                                {"1.5 GiB", 1536 * kMiB},
                                                                {"2g", 2 * kGiB},
                                                                {" 2 GB\r\n", 2 * kGiB},
                                                                {"64Ki", 64 * kKiB},
                                                                {".5t", 512 * kGiB},
                                                                {"4096", 4096},
                                                                {"1 byte", 1}})
    EXPECT_EQ(parse_size(text).value(), bytes) << text;
}

TEST(Sizes, RefuseAllElse) {
  for (const char* text :
       {"", "M", "-1M", "1,5G", "1.2.3G", "1e3", "1G1M", "12 Q", "nan", "0x10", "99999P"})
    EXPECT_FALSE(parse_size(text)) << text;
  EXPECT_EQ(parse_size("lots").error().message,
            "'lots' is not a size; write it like 512M or 1.5GiB");
}

TEST(Durations, ReadAsPeopleTypeThem) {
  for (const auto& [text, seconds] : std::map<std::string, double>{{"90s", 90},
                                                                   {"1h30m", 5400},
                                                                   {"1H 30 Min", 5400},
                                                                   {"0.25", 0.25},
                                                                   {"250ms", 0.25},
                                                                   {"2 days", 172800},
                                                                   {"1w", 604800}})
    EXPECT_DOUBLE_EQ(parse_duration(text).value().count(), seconds) << text;
}

TEST(Durations, RefuseAllElse) {
  for (const char* text : {"", "s", "-5s", "1h30", "1:30", "5 parsecs", "inf", "99999w"})
    EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(Formats, GiveThreeFigures) {
  EXPECT_EQ(format_size(0), "0 B");
  EXPECT_EQ(format_size(280 * kMiB), "280 MiB");
  EXPECT_EQ(format_size(1800 * kMiB), "1.76 GiB");
  EXPECT_EQ(format_size(kGiB - 1), "1.00 GiB");
  EXPECT_EQ(format_duration(Seconds(0.0042)), "4.20 ms");
  EXPECT_EQ(format_duration(Seconds(12.54)), "12.5 s");
  EXPECT_EQ(format_duration(Seconds(59.99)), "1m 00s");
  EXPECT_EQ(format_duration(Seconds(3723)), "1h 02m 03s");
}

RC_GTEST_PROP(Formats, ASizeReadsBackWithinItsRounding, ()) {
  const auto size = *rc::gen::inRange<Bytes>(0, Bytes{1} << 58);
  const Bytes read = parse_size(format_size(size)).value();
  RC_ASSERT(std::max(read, size) - std::min(read, size) <= size / 199);
}

TEST(Printable, LeavesNothingForATerminalToActOn) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b\xff"
                      "é"),
            "a?[2J???é");
  EXPECT_EQ(printable("ééééé", 3), "éé…");
  EXPECT_EQ(printable("abc", 3), "abc");
  EXPECT_EQ(counted(12000, "process", "processes"), "12,000 processes");
}

}  // namespace
}  // namespace tidemark
