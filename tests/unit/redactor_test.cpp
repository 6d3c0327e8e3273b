#include "base/redactor.h"

#include <gmock/gmock.h>

#include "exec/output/output_capture.h"
#include "model/record.h"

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
      {"postgres://me:a/b@c@db/x", "postgres://me:[redacted]@db/x"},
      {"amqp://me:12/3@mq", "amqp://me:[redacted]@mq"},
      {"SECRET_KEY_BASE=abc DB_PASSWORD_2=d",
       "SECRET_KEY_BASE=[redacted] DB_PASSWORD_2=[redacted]"},
      {"secret_key_base: abc", "secret_key_base: [redacted]"},
      {"+ curl -fsSu a:b 'u?x&y' -U'c:d e'", "+ curl -fsSu a:[redacted] 'u?x&y' -U'c:[redacted]'"},
      {"curl -H 'Cookie: a; b' \\\n --user=a:b u",
       "curl -H 'Cookie: [redacted]' \\\n --user=a:[redacted] u"},
      {"/usr/bin/mysql -uroot -pX!y db", "/usr/bin/mysql -uroot -p[redacted] db"},
      {"sshpass -p abc ssh -p 22 host", "sshpass -p [redacted] ssh -p 22 host"},
      {"docker login -u me -p abc", "docker login -u me -p [redacted]"},
      {"https://hooks.slack.com/services/T/B/x ok", "https://hooks.slack.com/[redacted] ok"},
      {"(ghp_" + token + ") AKIA" + token, "([redacted]) [redacted]"},
      {"-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----",
       "-----BEGIN RSA PRIVATE KEY-----[redacted]-----END RSA PRIVATE KEY-----"}};
  for (const auto& [text, shown] : cases) EXPECT_EQ(redact(text), shown);
}

TEST(Redactor, LeavesOtherTextAlone) {
  const Redactor redact(std::vector<std::string>{});
  for (const char* text :
       {"", "tokens: 512, token_count=3", "the password is wrong",
        "password=", "http://db:5432/a@b", "PWD=/srv sk-learn", "secret: \"", "a://",
        "docker run -u 1000:1000 x", "mysql -p db", "curl -u me u", "mysql db\nmkdir -pv a",
        "DB_PASSWORD_FILE=/run/a", "TOKENIZERS_PARALLELISM=false", "ssh://git@host:22/a"})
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

TEST(Redactor, HidesATokenThatStandsForAUserAndEachLineOfASecret) {
  const Redactor redact({"first-line\nsecond-line"});
  EXPECT_EQ(redact("second-line first-line"), "[redacted] [redacted]");
  EXPECT_EQ(redact("curl -u ghp_0123456789abcdefghij:x u"), "curl -u [redacted] u");
  EXPECT_EQ(redact("https://ghp_0123456789abcdefghij:x@h"), "https://[redacted]@h");
  EXPECT_EQ(redact("Uid=me;Pwd=abc lftp -u me,abc"), "Uid=me;Pwd=[redacted] lftp -u me,[redacted]");
}

TEST(Redactor, TellsAnAssignmentFromAScript) {
  const Redactor redact(std::vector<std::string>{});
  using Words = std::vector<std::string>;
  EXPECT_EQ(redact.arguments(Words{"env", "DB_PASSWORD=a b", "c"}),
            (Words{"env", "DB_PASSWORD=[redacted]", "c"}));
  EXPECT_EQ(redact.arguments(Words{"sh", "-ec", "DB_PASSWORD=a b"}),
            (Words{"sh", "-ec", "DB_PASSWORD=[redacted] b"}));
}

TEST(Redactor, KnowsWhereAnArgumentEnds) {
  const Redactor redact({"open sesame"});
  using Words = std::vector<std::string>;
  EXPECT_EQ(redact.arguments(Words{"x", "--password", "a b", "--token=c d", "", "open", "sesame"}),
            (Words{"x", "--password", "[redacted]", "--token=[redacted]", "", "[redacted]"}));
  EXPECT_EQ(redact.arguments(Words{"curl", "-d", "a\nb", "-H", "Cookie: c; d", "-u", "e:f g", "u"}),
            (Words{"curl", "-d", "a\nb", "-H", "Cookie: [redacted]", "-u", "e:[redacted]", "u"}));
}

TEST(Redactor, ShowsNoPartOfASecretWhereverACommandIsCut) {
  const Redactor redact({"ZZZZZZZZ", "ZZZ ZZZ ZZZ"});
  for (const std::string secret :
       {"ZZZZZZZZ", "ZZZ ZZZ ZZZ", "x://me:ZZZ@db", "ghp_ZYZYZYZYZYZYZYZYZYZY", "token='Z Z Z'"})
    for (std::size_t cut = 0; cut < secret.size() + 10; ++cut)
      EXPECT_THAT(redact.command_line(cut_at_word("run " + secret + " more", cut)),
                  testing::Not(testing::HasSubstr("Z")));
  EXPECT_EQ(cut_at_word("cc -c main.c", 8), "cc -c …");
}

TEST(Redactor, HidesAValueThatTheCommandPassesOnBare) {
  RunRecord record{.command = {"sh", "-c", "DB_PASSWORD=hunter2; tool $DB_PASSWORD"},
                   .error = "no token=abc",
                   .resources = Resources()};
  record.resources->top_processes.push_back({.command = {"tool\0hunter2;", 13}});
  redact(record, Redactor(std::vector<std::string>{}));
  EXPECT_EQ(record.resources->top_processes[0].command, "tool [redacted]");
  EXPECT_EQ(record.error, "no token=[redacted]");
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
