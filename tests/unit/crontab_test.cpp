#include "config/crontab.h"

#include <gmock/gmock.h>

#include "config/text/lines.h"

namespace tidemark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Result<std::vector<CrontabJob>> read(std::string_view text, const std::string& path = "/home/tab",
                                     const CrontabForm& form = {}) {
  return read_crontab({path, normalize_text(text, path).value(), 0}, form, {},
                      Sources(Permissions::ignore));
}

JobConfig first(std::string_view text, const std::string& path = "/home/tab",
                const CrontabForm& form = {}) {
  return read(text, path, form).value().at(0).job;
}

TEST(Crontab, HasCronsDefaults) {
  const auto job = first("\xEF\xBB\xBF# m h\r\n\r\n 0\t4  * * *\tA=1 ./run  it # too");
  EXPECT_EQ(job.schedule->text(), "0 4 * * *");
  EXPECT_THAT(job.command, ElementsAre("/bin/sh", "-c", "A=1 ./run  it # too"));
  EXPECT_THAT(job.environment.variables(),
              ElementsAre(Pair("PATH", "/usr/bin:/bin"), Pair("SHELL", "/bin/sh")));
  EXPECT_EQ(job.user, "root");
  EXPECT_EQ(job.mail_output_to, "root");
}

TEST(Crontab, VariablesApplyToTheLinesBelow) {
  const auto jobs = read(
                        "@reboot a\nSHELL=/bin/bash\nMAILTO=\"\"\nX = ' $y "
                        "'\nHOME=/srv\nCRON_TZ=Asia/Tokyo\n@daily b")
                        .value();
  EXPECT_FALSE(jobs[0].job.environment.variables().contains("X"));
  const JobConfig& job = jobs[1].job;
  EXPECT_EQ(job.command.front(), "/bin/bash");
  EXPECT_EQ(job.mail_output_to, "");
  EXPECT_EQ(job.environment.variables().at("X"), " $y ");
  EXPECT_EQ(job.working_directory, "/srv");
  EXPECT_EQ(job.schedule->format({}), "1970-01-01T09:00:00+09:00");
}

TEST(Crontab, JobsShareTheTextOfTheirVariables) {
  const auto jobs = read("A=1\n@daily a\nA=2\nB=3\n@daily b").value();
  const Environment& first = jobs[0].job.environment;
  const Environment& second = jobs[1].job.environment;
  EXPECT_EQ(first.layers().at(0).assignments, second.layers().at(0).assignments);
  EXPECT_EQ(first.variables().at("A"), "1");
  EXPECT_EQ(second.variables().at("A"), "2");
  EXPECT_THAT(read("MAILTO=" + std::string(1001, 'a')).error().message, HasSubstr("too long"));
}

TEST(Crontab, PercentStartsTheInput) {
  const auto job = first(R"(@daily date +\%F \; cat%one%100\%)");
  EXPECT_EQ(job.command.back(), R"(date +%F \; cat)");
  EXPECT_EQ(job.input, "one\n100%\n");
}

TEST(Crontab, KnowsWhoRunsEachLine) {
  EXPECT_EQ(first("@daily ann work", "/etc/cron.d/x").user, "ann");
  EXPECT_EQ(first("@daily ann work", "/etc/crontab").command.back(), "work");
  for (const std::string spool :
       {"/var/spool/cron/crontabs", "/var/spool/cron", "/var/spool/cron/tabs", "/etc/crontabs"})
    EXPECT_EQ(first("@daily root work", spool + "/bob").user, "bob");
  EXPECT_EQ(first("@daily root work", "/x", {.user = "eve"}).command.back(), "root work");
  EXPECT_EQ(first("@daily ann work", "/x", {.user_column = true}).user, "ann");
  EXPECT_EQ(first("@daily nobody work\n@daily root work").user, "nobody");
}

TEST(Crontab, DoesNotGuessAtAUserColumn) {
  EXPECT_THAT(read("@daily ./a\n@daily root b").error().message,
              HasSubstr(":2: 'root' may be a user or a command"));
  EXPECT_FALSE(read("@daily nobody b"));
  EXPECT_EQ(first("@daily nobody --option").user, "root");
  EXPECT_EQ(first("@daily nobody b", "/x", {.user_column = false}).command.back(), "nobody b");
}

TEST(Crontab, NamesSurviveEditsElsewhere) {
  const std::string line = "0 4 * * * cd /srv && nice ./backup.sh --all\n";
  const std::string name = first(line).name;
  EXPECT_THAT(name, testing::MatchesRegex("tab-backup-sh-[0-9a-f]{8}"));
  const auto jobs = read("A=1\n@daily ./backup.sh\n" + line + line).value();
  EXPECT_EQ(jobs[1].job.name, name);
  EXPECT_EQ(jobs[2].job.name, name + "-2");
}

TEST(Crontab, ErrorsNameTheLine) {
  for (const char* line : {"61 * * * * root a", "* * * * *", "@daily root", "* * * * * * root a",
                           "@daily /bin/a b", "CRON_TZ=Nowhere", "MAILTO=-oQ", "words"})
    EXPECT_THAT(read(std::string("#\n") + line, "/etc/crontab").error().message,
                HasSubstr("/etc/crontab:2: "))
        << line;
}

}  // namespace
}  // namespace tidemark
