#include "base/redactor.h"

#include <gmock/gmock.h>

#include "client/output_capture.h"

namespace tidemark {
namespace {

TEST(Redactor, HidesWhatHasTheShapeOfASecret) {
  const Redactor redact(std::vector<std::string>{});
  const std::string token(24, 'Q');
  const std::map<std::string, std::string> cases{
      {"DB_PASSWORD=a&b next", "DB_PASSWORD=[redacted] next"},
      {R"({"apiKey": "a \" b", "n": 1})", R"({"apiKey": "[redacted]", "n": 1})"},
      {"Token: abc\r\nok", "Token: [redacted]\r\nok"},
      {"login --password hunter2 -v", "login --password [redacted] -v"},
      {"Authorization: Basic dXNlcg==\nok", "Authorization: [redacted]\nok"},
      {"sent Bearer abc.def", "sent Bearer [redacted]"},
      {"postgres://me:p@ss@db:5432/x", "postgres://me:[redacted]@db:5432/x"},
      {"https://hooks.slack.com/services/T/B/x ok", "https://hooks.slack.com/[redacted] ok"},
      {"(ghp_" + token + ") AKIA" + token, "([redacted]) [redacted]"},
      {"-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----",
       "-----BEGIN RSA PRIVATE KEY-----[redacted]-----END RSA PRIVATE KEY-----"}};
  for (const auto& [text, shown] : cases) EXPECT_EQ(redact(text), shown);
}

TEST(Redactor, LeavesOtherTextAlone) {
  const Redactor redact(std::vector<std::string>{});
  for (const char* text : {"", "tokens: 512, token_count=3", "the password is wrong", "password=",
                           "http://db:5432/a@b", "PWD=/srv sk-learn", "secret: \"", "a://"})
    EXPECT_EQ(redact(text), text);
  EXPECT_EQ(Redactor()("password=x"), "password=x");
}

TEST(Redactor, HidesTheValuesThatItIsGiven) {
  const Redactor redact({"abcd", "cdef"},
                        {{"S3_KEY", "opaque"}, {"USE_TOKEN", "true"}, {"MODE", "nightly"}});
  EXPECT_EQ(redact("xabcdefx opaque true nightly"), "x[redacted]x [redacted] true nightly");
}

TEST(Redactor, FindsASecretThatTheCutOfLongOutputRunsThrough) {
  BoundedText text(8);
  text.append("a SECRET" + std::string(50'000, '.'));
  text.append(" password=hunter2 z");
  EXPECT_EQ(text.text(Redactor({"SECRET"})), "a [redacted]\n[50019 bytes dropped]\n[redacted] z");
}

TEST(StreamSearch, FindsATextAcrossPieces) {
  StreamSearch search("written");
  for (const char* piece : {"writ wri", "t", "te"}) search.append(piece);
  EXPECT_FALSE(search.found());
  search.append("n");
  search.append("more");
  EXPECT_TRUE(search.found());
}

}  // namespace
}  // namespace tidemark
