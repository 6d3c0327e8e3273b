#include "config/config.h"

#include <gmock/gmock.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "config/text/words.h"
#include "support/scratch.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class Configuration : public testing::Test {
 public:
  [[nodiscard]] Result<Config> load(std::string_view text) const {
    return load_config(scratch.write("c.yaml", text), Permissions::ignore);
  }
  [[nodiscard]] std::string error(std::string_view text) const {
    const auto config = load(text);
    return config ? "loaded" : config.error().message;
  }

  test::Scratch scratch;
};

TEST_F(Configuration, TheExampleLoadsWithNoJobs) {
  const auto example = fs::path(__FILE__).parent_path() / "../../agent/config/example.yaml";
  EXPECT_TRUE(load_config(example, Permissions::ignore).value().jobs.empty());
  EXPECT_EQ(load("jobs: []").value().socket, Config().socket);
}

TEST_F(Configuration, AnEmptyFileIsAnError) {
  for (const char* text : {"", "\xEF\xBB\xBF\r\n \n", "# jobs: []\n", "---\n", "jobs:\n"})
    EXPECT_THAT(error(text), HasSubstr("c.yaml:1: the file is empty"));
  scratch.write("part.yaml", "\n");
  EXPECT_THAT(error("include: [part.yaml]"), HasSubstr("part.yaml:1: the file is empty"));
  scratch.write("part.yaml", "# Nothing for now.\n");
  scratch.write("tab", "");
  EXPECT_EQ(error("include: [part.yaml]\ncrontabs: [tab]"), "loaded");
}

TEST_F(Configuration, APatternPassesOverFolders) {
  scratch.write("spool/crontabs/me", "");
  EXPECT_THAT(load("crontabs: [spool/*]").value().warnings,
              testing::ElementsAre(HasSubstr("crontabs is a folder")));
}

TEST_F(Configuration, ACommandNeverLosesItsFirstWordToATag) {
  const auto with_command = [&](const std::string& command) {
    return error("# é\njobs:\n  - name: a\n    command: " + command);
  };
  for (const char* command : {"! grep x f", "&a ! true", "! 'true'", "[! test, x]", "!", "!!x y"})
    EXPECT_THAT(with_command(command), HasSubstr("put the value in quotes")) << command;
  for (const char* command : {"'! true'", "&a \"! true\"", "|\n      ! true", "test ! -e x"})
    EXPECT_EQ(with_command(command), "loaded") << command;
}

TEST_F(Configuration, AdviceIsAboutTheFormThatTheFileIsIn) {
  for (const char* text : {"{\n// none\n\"jobs\": []}", "{\"jobs\": [],\n\"checkEvery\": 5// s\n}",
                           "{\"jobs\": []\n/* a */}"})
    EXPECT_THAT(error(text), HasSubstr(":2: JSON has no comments"));
  EXPECT_THAT(error("// ours\n{\"jobs\": []}"), HasSubstr(":1: JSON has no comments"));
  EXPECT_THAT(error(R"({"jobs": [] "dags": []})"), HasSubstr("check the commas"));
  EXPECT_EQ(error(R"({"jobs": [{"name": "a", "command": "\" // /*"}]})"), "loaded");
  EXPECT_THAT(
      load_config(scratch.write("tab", "\"0 4 * * *\" work"), Permissions::ignore).error().message,
      HasSubstr("tab:1: a crontab's schedule has no quotes"));
}

TEST_F(Configuration, APatternPassesOverWhatCronWould) {
  for (const std::string name : {"live", "x.bak", "x.disabled", "x.rpmsave", "x.cron"})
    scratch.write("cron.d/" + name, "@daily root work " + name);
  const Config config = load("crontabs: [cron.d/*]").value();
  EXPECT_EQ(config.jobs.size(), 1);
  EXPECT_THAT(config.warnings, ElementsAre(HasSubstr("x.cron is passed over")));
  EXPECT_EQ(load("crontabs: [cron.d/*.cron, cron.d/x.bak]").value().jobs.size(), 2);

  for (const std::string name : {"ann.lee", "ann.lee.bak", "tmp.XXXX"})
    scratch.write("spool/cron/" + name, "@daily work");
  fs::create_symlink("spool/cron", scratch.path() / "link");
  const auto jobs = load("crontabs: [link/*]").value().jobs;
  ASSERT_EQ(jobs.size(), 1);
  EXPECT_EQ(jobs[0]->user, "ann.lee");
}

TEST_F(Configuration, ReadsJson) {
  const auto config =
      load(R"({"jobs": [{"name": "a", "command": ["ls", ""], "schedule": "* * * * * *"}]})")
          .value();
  EXPECT_THAT(config.jobs.at(0)->command, ElementsAre("ls", ""));
}

TEST_F(Configuration, ReadsTheDaemonsSettings) {
  scratch.write("token", "secret\r\n");
  const auto config = load(R"(
socket: ./s
state: {path: /state, maxRunsPerJob: 5}
userQuota: {liveRuns: 1, jobs: 2, ledgerSize: 3M}
web:
  listen: ["[::1]:80", localhost:81]
  authToken: {fromFile: token}
  readOnlyTokens: [one, {value: two}]
  nodeHistory: {interval: 1m, points: 9}
)")
                          .value();
  EXPECT_EQ(config.socket, scratch.path() / "s");
  EXPECT_EQ(config.max_runs_per_job, 5);
  EXPECT_EQ(config.quota.ledger, 3 * kMiB);
  EXPECT_THAT(config.web.listen, ElementsAre("[::1]:80", "localhost:81"));
  EXPECT_EQ(config.web.auth_token, "secret");
  EXPECT_THAT(config.web.read_only_tokens, ElementsAre("one", "two"));
  EXPECT_EQ(config.web.node_history_interval, Seconds(60));
}

TEST_F(Configuration, DefaultsMergeDeeplyAndNullOptsOut) {
  const auto jobs = load(R"(
jobs:
  - name: a
    command: work
    schedule: "@daily"
    environment: [{key: B, value: 3}]
    onFailure: {retry: {initialDelay: 5}, report: {mail: {to: "x@y, z@y"}}}
  - {name: b, command: work, schedule: "@daily", utc: true, maxMemory: null, onFailure: {report: {mail: null}}}
defaults:
  shell: /bin/bash
  timezone: Asia/Tokyo
  maxMemory: 1G
  statsd: {host: localhost}
  environment: {A: 1, B: 2}
  onFailure: {retry: {maximumRetries: 2}, report: {mail: {from: me@y, smtpHost: y}}}
)")
                        .value()
                        .jobs;
  EXPECT_THAT(jobs[0]->command, ElementsAre("/bin/bash", "-c", "work"));
  EXPECT_THAT(jobs[0]->environment.variables(), ElementsAre(Pair("A", "1"), Pair("B", "3")));
  EXPECT_THAT(jobs[0]->on_failure.mail->to, ElementsAre("x@y", "z@y"));
  EXPECT_EQ(jobs[0]->retry.maximum_retries, 2);
  EXPECT_EQ(jobs[0]->max_memory, kGiB);
  EXPECT_THAT(jobs[0]->schedule->format({}), HasSubstr("+09:00"));
  EXPECT_THAT(jobs[1]->schedule->format({}), HasSubstr("+00:00"));
  EXPECT_FALSE(jobs[1]->max_memory || jobs[1]->on_failure.mail);
  EXPECT_EQ(jobs[1]->statsd->prefix, "tidemark.b");
}

TEST_F(Configuration, ExpandsAliasesAndMergeKeys) {
  const auto jobs =
      load("jobs: [&a {name: a, command: x, jitter: 2m}, {<<: *a, name: b}]").value().jobs;
  EXPECT_EQ(jobs[1]->name, "b");
  EXPECT_EQ(jobs[1]->jitter, Seconds(120));
}

TEST_F(Configuration, IncludedFilesInheritDefaultsAndKeepTheirOwn) {
  scratch.write("d/1.yaml", "defaults: {user: ann}\njobs: [{name: a, command: x, env_file: e}]");
  scratch.write("d/2.yaml", "jobs: [{name: b, command: x}]");
  scratch.write("d/2.yaml~", "rubbish");
  scratch.write("tab", "@daily x");
  const auto jobs = load(
                        "include: [d/*, none/*]\ncrontabs: [{path: tab, user: bob}]\ndefaults: "
                        "{jitter: 1, environment: {A: 1}}")
                        .value()
                        .jobs;
  ASSERT_EQ(jobs.size(), 3);
  EXPECT_EQ(jobs[0]->user, "bob");
  EXPECT_FALSE(jobs[0]->environment.variables().contains("A"));
  EXPECT_EQ(jobs[1]->env_file, scratch.path() / "d/e");
  EXPECT_EQ(jobs[2]->user, "");
  for (const auto& job : jobs) EXPECT_EQ(job->jitter, Seconds(1));
}

TEST_F(Configuration, TheFoldersNameIsNoPartOfAPattern) {
  scratch.write("site[1]/jobs/a.yaml", "jobs: [{name: a, command: x}]");
  const std::string main = scratch.write("site[1]/c.yaml", "include: jobs/*.yaml");
  EXPECT_EQ(load_config(main, Permissions::ignore).value().jobs.size(), 1);
}

// A reload reads the file on a thread of its own, while the daemon starts jobs.
TEST_F(Configuration, LeavesAloneTheUserThatAnotherThreadLookedUp) {
  const passwd* by_name = getpwnam("root");
  EXPECT_NE(load("watch: [{name: a, owner: nobody}]").value().watched.at(0).owner, 0);
  EXPECT_EQ(by_name->pw_uid, 0);
}

TEST_F(Configuration, NamesANoBreakSpaceThatIsTheCause) {
  EXPECT_THAT(error("defaults:\n  user:\u00a0ann\n  group: staff\n"),
              HasSubstr("c.yaml:2: a no-break space"));
  EXPECT_THAT(error("defaults: {shell\u00a0: sh}"), HasSubstr("it has a no-break space"));
  EXPECT_EQ(error("jobs: [{name: a, command: echo 1\u00a0kg}]"), "loaded");
}

TEST_F(Configuration, ErrorsGiveTheLineTheKeyAndTheFix) {
  for (const auto& [line, message] : std::map<std::string, std::string>{
           {"shedule: x", "unknown key 'shedule'; did you mean 'schedule'?"},
           {"working_directory: x",
            "unknown key 'working_directory'; did you mean 'workingDirectory'?"},
           {"name: b", "duplicate key 'name', first on line 2"},
           {"schedule: 0 25 * * *", "schedule: '25' is not a valid hour"},
           {"schedule: */5 * * * *", "the referenced anchor is not defined; "},
           {"shell: \"open", "illegal EOF in scalar"},
           {"shell: !sh x", "unknown tag"},
           {R"(shell: "a\0")", "a NUL byte"},
           {"timezone: Mars", "timezone: unknown time zone"},
           {"maxMemory: 512", "maxMemory: 512 is too small"},
           {"monitorResources: {interval: 0.05}", "interval: 0.05 is too short"},
           {"monitorResources: {history: 2001}", "history: '2001' is not allowed"},
           {"onSuccess: {report: {webhook: {url: 'file:///x'}}}", "url: is not a URL"},
           {R"(onSuccess: {report: {webhook: {headers: {A: "b\r\nc"}}}})", "A: has a line break"},
           {R"(onSuccess: {report: {mail: {to: "a\nb"}}})", "to: has a line break"}})
    EXPECT_THAT(error("jobs:\n- name: a\n  command: x\n  " + line),
                HasSubstr("c.yaml:4: " + message));
}

TEST_F(Configuration, RefusesWhatIsIncompleteOrContradictory) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"jobs: [{name: a}]", "'a' has no command"},
           {"jobs: [{name: a, command: x}, {name: a, command: y}]", "duplicate job name 'a'"},
           {"jobs: [{name: a, command: x, onSuccess: {report: {mail: {}}}}]",
            "mail.from is missing"},
           {"defaults: {utc: true, timezone: Asia/Tokyo}", "contradicts"},
           {"web: {listen: ['::1:80']}", "is not an address"},
           {"web: {authToken: ''}", "is empty"},
           {"web: {authToken: {fromEnvVar: TIDEMARK_UNSET}}", "is not set"},
           {"include: c.yaml", "in a cycle"},
           {"include: absent.yaml", "c.yaml:1: include: cannot open"},
           {"jobs: []\n---\njobs: []", "after the end of the document"}})
    EXPECT_THAT(error(text), HasSubstr(message));
}

TEST_F(Configuration, RefusesPastItsLimits) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(error(bomb), HasSubstr("aliases expand to over"));
  EXPECT_THAT(error("a: &a [*a]"), HasSubstr("inside its own anchor"));
  EXPECT_THAT(error(std::string(kMiB, '[')), HasSubstr("nested more than 32"));
  EXPECT_THAT(error(std::string(8 * kMiB + 1, '#')), HasSubstr("is over 8 MiB"));
  ASSERT_EQ(mkfifo((scratch.path() / "fifo").c_str(), 0600), 0);
  EXPECT_THAT(error("include: fifo"), HasSubstr("not a regular file"));
}

class RootConfiguration : public Configuration {
 public:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
  }
};

TEST_F(RootConfiguration, RefusesWhatOthersCanWriteOrReplace) {
  const fs::path file = scratch.write("d/c.yaml", "jobs: []");
  const fs::path link = scratch.path() / "link.yaml";
  fs::create_symlink("d/../d/c.yaml", link);
  EXPECT_TRUE(load_config(link));
  for (const auto& path : {file, file.parent_path()}) {
    fs::permissions(path, fs::perms::group_write, fs::perm_options::add);
    EXPECT_THAT(load_config(link).error().message, HasSubstr("chmod go-w " + path.string()));
    EXPECT_TRUE(load_config(link, Permissions::ignore));
    fs::permissions(path, fs::perms::group_write, fs::perm_options::remove);
  }
  for (const auto& path : {file, file.parent_path(), link}) {
    ASSERT_EQ(lchown(path.c_str(), 1234, 0), 0);
    EXPECT_THAT(load_config(link).error().message, HasSubstr("belongs to user 1234"));
    ASSERT_EQ(lchown(path.c_str(), 0, 0), 0);
  }
}

TEST_F(RootConfiguration, AUsersCrontabRunsOnlyAsThatUser) {
  const auto tab = scratch.write("tab", "@daily ./work");
  ASSERT_EQ(chown(tab.c_str(), 65534, 0), 0);
  EXPECT_EQ(load_config(tab).value().jobs.at(0)->user, "nobody");
  EXPECT_FALSE(load_config(scratch.write("c.yaml", "crontabs: [{path: tab, user: root}]")));
  scratch.write("tab", "@daily root ./work");
  EXPECT_FALSE(load_config(tab));
}

TEST(JobNames, NeedNoEscaping) {
  for (const char* name : {"a", "db.backup-2_x", "7"}) EXPECT_TRUE(check_job_name(name)) << name;
  for (const char* name : {"", "..", "-a", "a/b", "a b", "a%20", "é"})
    EXPECT_FALSE(check_job_name(name)) << name;
  EXPECT_FALSE(check_job_name(std::string(129, 'a')));
}

}  // namespace
}  // namespace tidemark
