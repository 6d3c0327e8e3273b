// Debian's own cron and the daemon, in a mount namespace that has private crontabs.
#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class HostCron : public DaemonTest {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    NEEDS(access("/usr/sbin/cron", X_OK) == 0, "cron");
    share_programs();
    scratch.write("etc/crontab", "");
    scratch.write("enter", R"(set -e
      mount --bind etc/crontab /etc/crontab
      mount --bind etc/cron.d /etc/cron.d
      mount --bind spool /var/spool/cron/crontabs
      mount -t tmpfs none /run
      exec "$@")");
    shell("mkdir -p etc/cron.d spool");
  }

  void write_crontab(const std::string& path, const std::string& lines) {
    const std::string here = scratch.path();
    scratch.write(
        path, fmt::format("MAILTO=\"\"\nHOME={0}\nPATH={0}/bin:/usr/bin:/bin\n{1}\n", here, lines));
    shell(path.starts_with("spool") ? "chmod 600 spool/*; chown nobody spool/*"
                                    : "chmod 644 " + path);
  }
  void watch(const std::string& setting = "true") {
    configure("[]", "checkEvery: 1s\nhostCron: " + setting);
    start_daemon(kInside);
  }
  [[nodiscard]] Running start_cron() const {
    return start(fmt::format("exec {} /usr/sbin/cron -f", kInside));
  }
  // The job of the line whose command holds that text.
  [[nodiscard]] Json line(const std::string& text) const {
    for (const Json& listed : agent("jobs"))
      if (listed.at("command").dump().find(text) != std::string::npos) return listed;
    return {};
  }
  [[nodiscard]] std::string reference(const std::string& text) const {
    const Json listed = line(text);
    return fmt::format("--owner {} {}", listed.at("owner").dump(),
                       listed.at("name").get<std::string>());
  }

  static constexpr const char* kInside = "unshare --mount sh enter";
};

TEST_F(HostCron, JobsThatAreDueAreMeasuredExactlyWithNoLineEdited) {
  write_crontab("etc/cron.d/ours",
                "API_TOKEN=ZQZQ-one\n* * * * * root workload hold 40; exit 3 # ZQZQ-one\n0 0 30 2 "
                "* root never -x ZQZQ-one");
  write_crontab("spool/nobody", "* * * * * workload hold 20 \\%ignored; cat >input %one%two");
  watch();
  const Running cron = start_cron();
  const auto has_run = [&] { return line("hold 40")["last_run"].is_object(); };
  ASSERT_TRUE(eventually(has_run) || eventually(has_run) || eventually(has_run));

  const Json run = await_runs(reference("hold 40"), 1).at(0);
  EXPECT_EQ(run["exit_code"], 3);
  EXPECT_EQ(run["trigger"], "cron");
  EXPECT_THAT(run["scheduled_at"], HasSubstr(":00.000000"));
  ASSERT_TRUE(run["resources"].is_object()) << run;
  EXPECT_EQ(run["resources"]["source"], "ebpf");
  EXPECT_EQ(run["resources"]["processes"], 2);
  EXPECT_THAT(mib(run["resources"]["max_memory_bytes"]), Between(40, 44));
  EXPECT_EQ(line("hold 40")["conditions"][0]["condition"], "failed");

  EXPECT_EQ(line("never")["command"].back(), "never -x [redacted]");
  EXPECT_EQ(shell("grep -rl ZQZQ state").out, "");

  EXPECT_EQ(await_runs(reference("hold 20"), 1).at(0)["outcome"], "success");
  EXPECT_EQ(scratch.read("input"), "one\ntwo\n");
  const Json theirs = Json::parse(shell(std::string(kAsNobody) + "agent jobs --json").out);
  ASSERT_EQ(theirs.size(), 1);
  EXPECT_EQ(theirs[0]["details"]["file"], "/var/spool/cron/crontabs/nobody");
  EXPECT_EQ(line("never")["last_run"], nullptr);
}

TEST_F(HostCron, ARunThatOutlivesTheDaemonIsInterruptedButHasNotFailed) {
  write_crontab("etc/crontab", fmt::format("@reboot root {}", kHeld));
  watch();
  const Running cron = start_cron();
  ASSERT_TRUE(eventually([&] { return line("held")["running_resources"].is_object(); }));
  const std::string name = line("held")["name"];
  EXPECT_THAT(http("/jobs/" + name + "/workers"), HasSubstr("\"reading\""));
  stop_daemon(SIGTERM);
  scratch.write("go", "");
  start_daemon(kInside);
  EXPECT_EQ(runs(name).at(0)["outcome"], "interrupted");
  EXPECT_THAT(job(name)["conditions"], IsEmpty());
}

TEST_F(HostCron, AJobCanHaveRulesOfItsOwn) {
  write_crontab("etc/crontab", "@reboot root workload hold 20");
  watch();
  const std::string name = line("hold")["name"];
  stop_daemon(SIGTERM);
  watch(fmt::format("{{jobs: [{{name: {}, budget: {{memory: 10M}}}}]}}", name));
  const Running cron = start_cron();
  await_runs(name, 1);
  EXPECT_EQ(job(name)["conditions"][0]["condition"], "over_budget");
}

TEST_F(HostCron, WhatCronPutsUpWithHidesNoOtherJobOfItsFile) {
  write_crontab("etc/cron.d/odd",
                "CRON_TZ=Nowhere\n0 22-2 * * * root falling\n@reboot root true first\n"
                "HOME=relative\n0 4 * * * root second");
  watch();
  EXPECT_EQ(line("second")["schedule"], "0 4 * * *");
  EXPECT_THAT(scratch.read("daemon.log"), HasSubstr("/etc/cron.d/odd:5"));
  const Running cron = start_cron();
  EXPECT_EQ(await_runs(reference("first"), 1).at(0)["outcome"], "success");
}

TEST_F(HostCron, AJobThatLeavesACrontabWithABadLineIsDroppedWithANotice) {
  write_crontab("etc/cron.d/ours", "0 4 * * * root kept\n0 5 * * * root edited");
  watch();
  stop_daemon(SIGTERM);
  write_crontab("etc/cron.d/ours", "0 4 * * * root kept\n0 55 * * * root edited");
  start_daemon(kInside);
  EXPECT_EQ(agent("jobs").size(), 1);
  EXPECT_EQ(line("kept")["schedule"], "0 4 * * *");
  const Json alerts = agent("alerts")["alerts"];
  ASSERT_EQ(alerts.size(), 1);
  EXPECT_EQ(alerts[0]["alert"], "notice");
  EXPECT_THAT(alerts[0]["detail"], HasSubstr("/etc/cron.d/ours:5"));
}

TEST_F(HostCron, OnlyWhatCronReadsIsListedAndAnUnreadableCrontabKeepsItsJobs) {
  write_crontab("etc/cron.d/ours", "CRON_TZ=Pacific/Chatham\r\n0 4 * * * root kept\r");
  write_crontab("etc/cron.d/other", "0 4 * * * root removed");
  write_crontab("etc/cron.d/ours.dpkg-old", "0 4 * * * root ignored");
  watch();
  EXPECT_EQ(agent("jobs").size(), 2);
  EXPECT_THAT(line("kept")["next_run"], testing::Not(HasSubstr(":45")));
  stop_daemon(SIGTERM);
  shell("chmod 666 etc/cron.d/ours; rm etc/cron.d/other");
  start_daemon(kInside);
  EXPECT_EQ(agent("jobs").size(), 1);
  EXPECT_EQ(line("kept")["schedule"], "0 4 * * *");
  EXPECT_THAT(scratch.read("daemon.log"), HasSubstr("/etc/cron.d/ours"));

  configure("[]");
  signal_daemon(SIGHUP);
  EXPECT_TRUE(eventually([&] { return agent("jobs").empty(); }));
}

TEST_F(HostCron, ALineThatWeRunGetsTheSameVariablesAndLimitsAsUnderCron) {
  scratch.write("etc/environment", "SITE=\"north gate\"\nMINE=theirs\nPATH=/nowhere\n");
  scratch.write("etc/default/locale", "LANG=de_DE.UTF-8\n");
  scratch.write("etc/limits.conf", "* - nofile 333\nnobody soft fsize 4444\nnobody - priority 7\n");
  scratch.write("enter",
                "mount --bind etc/environment /etc/environment\n"
                "mount --bind etc/default /etc/default\n"
                "mount --bind etc/limits.conf /etc/security/limits.conf\n" +
                    scratch.read("enter"));
  write_crontab(
      "spool/nobody",
      "MINE=mine\n@reboot echo $SITE $MINE $LANG $(ulimit -n) $(ulimit -f) $(nice) >>seen");
  const Running cron = start_cron();
  ASSERT_TRUE(has_lines("seen", 1));
  configure("[]", "crontabs: [/var/spool/cron/crontabs/*]");
  start_daemon(kInside);
  ASSERT_TRUE(has_lines("seen", 2));
  const std::string given = "north gate mine de_DE.UTF-8 333 8888 7\n";
  EXPECT_EQ(scratch.read("seen"), given + given);
}

}  // namespace
}  // namespace tidemark::test
