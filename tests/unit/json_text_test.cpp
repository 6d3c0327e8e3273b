#include "model/json_text.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>

namespace tidemark {
namespace {

TEST(JsonText, WritesAnyStringAsDumpDoes) {
  EXPECT_TRUE(
      rc::check([](const std::string& text) { RC_ASSERT(JsonText(text).text() == dump(text)); }));
}

TEST(JsonText, WritesAnyNumberSoThatItReadsBackTheSame) {
  EXPECT_TRUE(rc::check([](std::int64_t whole) {
    const double number = static_cast<double>(whole) * std::pow(10, *rc::gen::inRange(-30, 30));
    RC_ASSERT(JsonText(whole).parsed() == whole);
    RC_ASSERT(JsonText(number).parsed().is_number_float());
    RC_ASSERT(JsonText(number).parsed() == number);
  }));
  EXPECT_EQ(JsonText(std::nan("")).text(), "null");
}

TEST(JsonText, TakesInTextThatIsJsonAlready) {
  JsonText text = JsonText::object({});
  for (const char* more : {"{}", R"({"a":[1]})", "{}", R"({"b":2})"})
    text.add_all(JsonText::verbatim(more));
  text.add({{"c", "\"one\"\n\\"}, {"d", JsonText::of(Json::array({nullptr}))}});
  EXPECT_EQ(text.text(), R"({"a":[1],"b":2,"c":"\"one\"\n\\","d":[null]})");
}

TEST(JsonText, NestsAndGrows) {
  JsonText text = JsonText::object({});
  EXPECT_EQ(text.text(), "{}");
  text.add({{"none", std::optional<int>()}, {"empty", std::vector<std::string>()}});
  text.add({{"needs", Amounts{{"a\"", 1}, {"b", 2}}}, {"time", Seconds(1.0000004)}});
  EXPECT_EQ(text.text(), R"({"none":null,"empty":[],"needs":{"a\"":1,"b":2},"time":1.0})");
}

TEST(JsonText, WritesATimeThatReadsBackTheSame) {
  const std::string text = "2028-02-29T09:05:00.000040+00:00";
  EXPECT_EQ(JsonText(*parse_iso_8601(text)).parsed(), text);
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
