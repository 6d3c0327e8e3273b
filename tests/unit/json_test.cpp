#include "base/json.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace tidemark {
namespace {

using testing::HasSubstr;

enum class Colour : std::uint8_t { red, green };
JSON_ENUM(Colour, red, green)

struct Point {
  Moment time;
  Colour colour = Colour::red;
  int height = 7;
};
JSON_ROW(Point, time, colour, height)

struct Part {
  std::uint8_t size = 3;
  ExtraFields extra;
};
JSON_FIELDS(Part, size, extra)

struct Sample {
  std::string name = "none";
  std::optional<std::int64_t> count;
  Omittable<bool> default_;
  Colour colour = Colour::green;
  std::map<std::string, std::uint64_t> amounts;
  Detail<Part> parts;

  [[nodiscard]] Status after_read() const {
    return name == "nobody" ? fail("nobody is no name") : Status();
  }
};
JSON_FIELDS(Sample, name, count, default_, colour, amounts, parts)

template <typename Value>
std::string rewritten(std::string_view text) {
  const auto value = from_json<Value>(text);
  return value ? to_json(*value) : value.error().message;
}

RC_GTEST_PROP(JsonForm, AnyStringIsWrittenAsDumpDoes, (const std::string& text)) {
  RC_ASSERT(to_json(text) == dump(text));
}

RC_GTEST_PROP(JsonForm, AnyNumberReadsBackTheSame, (std::int64_t whole, std::uint64_t large)) {
  RC_ASSERT(from_json<std::int64_t>(to_json(whole)).value() == whole);
  RC_ASSERT(from_json<std::uint64_t>(to_json(large)).value() == large);
  const double number = static_cast<double>(whole) * std::pow(10, *rc::gen::inRange(-30, 30));
  const Json read = parse_json(to_json(number)).value();
  RC_ASSERT(read.is_number_float());
  RC_ASSERT(read.get<double>() == number);
}

RC_GTEST_PROP(JsonForm, AStructOfAnyBytesReadsBackTheSame, (std::int64_t count, bool flag)) {
  const Sample written{.name = *rc::gen::arbitrary<std::string>() + '\xff',
                       .count = count,
                       .default_ = flag,
                       .colour = *rc::gen::element(Colour::red, Colour::green),
                       .amounts = *rc::gen::arbitrary<decltype(Sample::amounts)>()};
  const Sample read =
      from_json<Sample>(to_json(written, JsonStyle::bytes), JsonStyle::bytes).value();
  RC_ASSERT(read.name == written.name);
  RC_ASSERT(read.amounts == written.amounts);
  RC_ASSERT(to_json(read) == to_json(written));
}

TEST(JsonForm, WhatJsonCannotHoldIsReplaced) {
  EXPECT_EQ(to_json(std::nan("")), "null");
  EXPECT_EQ(to_json("é\xff"), R"("\u00e9\ufffd")");
  EXPECT_EQ(to_json("é\xff", JsonStyle::bytes), R"("\u00c3\u00a9\u00ff")");
}

TEST(JsonForm, AFieldThatIsMissingOrNullKeepsItsDefault) {
  for (const char* text : {"{}", R"({"name":null,"default":null,"colour":null,"parts":null})"})
    EXPECT_EQ(rewritten<Sample>(text),
              R"({"name":"none","count":null,"colour":"green","amounts":{},"parts":[]})");
  EXPECT_EQ(rewritten<Point>("[5, null]"), "[5.0,0,7]");
}

TEST(JsonForm, AnErrorNamesTheField) {
  const std::map<std::string, std::string> cases{
      {"{", "that is not JSON"},
      {"[]", "the JSON must be a JSON object"},
      {R"({"name": 1})", "name must be a string"},
      {R"({"default": "yes"})", "default must be true or false"},
      {R"({"colour": "blue"})", "colour is not one of its known values"},
      {R"({"count": 1.5})", "count must be a whole number"},
      {R"({"amounts": {"gpus": -1}})", "amounts.gpus must be a whole number from 0"},
      {R"({"parts": {}})", "parts must be a list"},
      {R"({"parts": [{}, {"size": 256}]})", "parts[1].size must be a whole number from 0 to 255"}};
  for (const auto& [text, message] : cases)
    EXPECT_THAT(rewritten<Sample>(text), testing::StartsWith(message));
  EXPECT_EQ(rewritten<std::vector<Sample>>(R"([{"name": "nobody"}])"), "[0]: nobody is no name");
  EXPECT_EQ(from_json<Sample>("7").error().kind, ErrorKind::invalid);
}

TEST(JsonForm, ANewerWritersFieldsSurviveOnlyInExtraFields) {
  const std::string newer = R"({"size":1,"extra":2,"new \"one\"":{"a":[null]}})";
  EXPECT_EQ(rewritten<Part>(newer), newer);
  EXPECT_EQ(rewritten<Nothing>(newer), "{}");
}

TEST(JsonForm, ASummaryLeavesOutDetailLists) {
  Sample sample{.default_ = false, .amounts = {{"a\"", 1}}};
  sample.parts.emplace_back();
  EXPECT_THAT(to_json(sample), HasSubstr(R"("parts":[{"size":3}])"));
  EXPECT_EQ(to_json(sample, JsonStyle::summary),
            R"({"name":"none","count":null,"default":false,"colour":"green","amounts":{"a\"":1}})");
}

TEST(JsonForm, MergesStructsAndTextThatIsJsonAlready) {
  EXPECT_EQ(merged_json(RawJson{"{}"}, Nothing()), "{}");
  EXPECT_EQ(merged_json(RawJson{R"({"a":[1]})"}, RawJson{"{}"}, Part()), R"({"a":[1],"size":3})");
  EXPECT_TRUE(RawJson{R"({"a":1,"b":2})"} == RawJson{R"({"b": 2, "a": 1})"});
}

TEST(JsonForm, TimesAreKeptToTheMicrosecond) {
  const std::string text = R"("2028-02-29T09:05:00.000040+00:00")";
  EXPECT_EQ(rewritten<Moment>(text), text);
  EXPECT_EQ(to_json(Seconds(1.0000004)), "1.0");
  EXPECT_EQ(to_json(Point{from_unix_time(1.5), Colour::green}), "[1.5,1,7]");
}

TEST(JsonForm, NestsNoDeeperThan32) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_EQ(rewritten<RawJson>(nested(32)), nested(32));
  EXPECT_EQ(rewritten<RawJson>(nested(33)), "the JSON is nested too deeply");
  EXPECT_TRUE(parse_json(to_json('"' + nested(33)))) << "brackets in a string do not count";
}

TEST(IsoTime, IsReadWholeOrNotAtAll) {
  for (const char* text : {"2027-01-31T08:00:00Z", "2027-01-31T09:00:00+01:00[Europe/Paris]",
                           "2027-01-31T02:30:00.0000001-0530"})
    EXPECT_EQ(iso_8601(parse_iso_8601(text).value()), "2027-01-31T08:00:00.000000+00:00");
  for (const char* text :
       {"2027-02-30T08:00:00Z", "2027-01-31T08:00:00Z+05:00", "2027-01-31T08:00:00.1.2Z",
        "2027-01-31T08:00:00", "1970-01-01T00:00:00+01:00", "2199-12-31T23:59:59-01:00"})
    EXPECT_FALSE(parse_iso_8601(text)) << text;
}

}  // namespace
}  // namespace tidemark
