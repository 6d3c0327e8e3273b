// State that is damaged, or cannot be written: nothing is lost in silence, and jobs go on.
#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class Damage : public DaemonTest {
 protected:
  void expect_set_aside_and_running(const std::string& words) {
    start_daemon();
    EXPECT_EQ(run_once("a")["outcome"], "success");
    EXPECT_GE(metric("state_damaged_files"), 1);
    EXPECT_THAT(scratch.read("daemon.log"), HasSubstr(words));
    stop_daemon(SIGTERM);
    shell("rm daemon.log state/own/damaged/*");
    start_daemon();
    EXPECT_EQ(metric("state_damaged_files"), 0);
  }
};

TEST_F(Damage, ALedgerThatIsEmptyOrGarbledIsSetAside) {
  run_daemon("[{name: a, command: 'true'}]");
  run_once("a");
  for (const auto& [harm, words] :
       {std::pair{": >", "is empty"}, {"rm", "is empty"}, {"seq 9999 >", "not a database"}}) {
    stop_daemon(SIGTERM);
    shell(fmt::format("{} state/own/ledger.db", harm));
    expect_set_aside_and_running(words);
  }
}

TEST_F(Damage, OfALedgerThatIsCutInHalfThePausesAndTheOlderRunsAreKept) {
  run_daemon("[{name: a, command: 'seq 10000', schedule: '@yearly'}]");
  agent("pause a");
  for (int i = 0; i < 12; ++i) run_once("a");
  stop_daemon(SIGTERM);
  shell("f=state/own/ledger.db; truncate -s $(($(stat -c %s $f) / 2)) $f");
  expect_set_aside_and_running("malformed");
  EXPECT_EQ(job("a")["paused"], true);
  EXPECT_THAT(runs("a").size(), Between(3, 8));
}

TEST_F(Damage, ALogThatWasCutIsNoticed) {
  run_daemon("[{name: a, command: 'true'}]");
  for (int i = 0; i < 3; ++i) run_once("a");
  stop_daemon(SIGKILL);
  shell("truncate -s -5000 state/own/ledger.db-wal");
  expect_set_aside_and_running("its log was cut");
}

TEST_F(Damage, APageThatIsFoundCorruptLaterCostsOnlyItsRows) {
  run_daemon("[{name: a, command: 'seq 10000'}]");
  for (int i = 0; i < 12; ++i) run_once("a");
  stop_daemon(SIGTERM);
  shell("dd if=/dev/zero of=state/own/ledger.db bs=4096 seek=70 count=15 conv=notrunc");
  start_daemon();
  shell("for run in $(agent runs a | cut -d' ' -f1); do agent logs a --run $run; done");
  EXPECT_TRUE(
      eventually([&] { return job("a").is_object() && metric("state_damaged_files") > 0; }));
  EXPECT_THAT(runs("a").size(), Between(6, 11));
  EXPECT_EQ(metric(R"(job_runs_total{job_name="a",outcome="success"})"), 12);
}

TEST_F(Damage, AGarbledFileOfTheSpoolIsSetAside) {
  run_daemon("[{name: a, command: 'true'}]");
  const Json header{{"run_id", "0"},           {"job", "a"},
                    {"trigger", "manual"},     {"attempt", 1},
                    {"scheduled_at", nullptr}, {"started_at", "2001-09-09T01:46:40Z"}};
  for (const std::string& text :
       {std::string("\x01garbage"), std::string(R"({"header": {"job": 7}})"),
        Json{{"header", header}}.dump() + "\n{\"result\": {\"rec"}) {
    stop_daemon(SIGTERM);
    scratch.write("state/own/running/0", text);
    expect_set_aside_and_running("run 0 is garbled");
  }
  EXPECT_THAT(runs("a").dump(), HasSubstr("its result was damaged"));
}

TEST_F(Damage, APauseThatCannotBeStoredIsNotConfirmed) {
  NEEDS_ROOT();
  configure("[{name: a, command: 'true', schedule: '@yearly'}]");
  const std::string on_disk = mount_small_disk();
  start_daemon(on_disk);
  fill_disk(on_disk);
  for (int again = 0; again < 2; ++again)
    EXPECT_THAT(agent("pause a")["error"].dump(), HasSubstr("a restart would undo it"));
  free_disk(on_disk);
  EXPECT_EQ(agent("pause a")["paused"], true);
}

TEST_F(Damage, AFileThatIsEmptiedDropsNoJob) {
  run_daemon("[{name: a, command: 'true'}]");
  scratch.write("config.yaml", "");
  signal_daemon(SIGHUP);
  EXPECT_TRUE(eventually([&] { return metric("config_last_reload_successful") == 0; }));
  EXPECT_TRUE(job("a").is_object());
}

}  // namespace
}  // namespace tidemark::test
