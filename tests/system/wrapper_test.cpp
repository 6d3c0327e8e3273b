// The command must not be able to tell that it is wrapped.
#include <csignal>

#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

bool comes_to_a_stop(pid_t pid) {
  return eventually([&] { return is_in_state(pid, 'T'); });
}

using Wrapper = ShellTest;

TEST_F(Wrapper, LeavesTheCommandsStateAlone) {
  scratch.write("state", "cat; env; ls /proc/$$/fd; cat /proc/$$/limits; umask; pwd\n");
  for (const char* probe :
       {"sh state", "grep -E '^(Sig[BI]|Uid|Cap|Cpus_|NoNew)' /proc/self/status"}) {
    const auto with = [&](const char* wrapper) {
      return shell(fmt::format("ulimit -Sn 321; ulimit -Sl 60; echo input | env "
                               "--ignore-signal=HUP,CHLD,PIPE "
                               "--block-signal=USR1,TERM {} {} 7</dev/null",
                               wrapper, probe))
          .out;
    };
    EXPECT_THAT(with(""), Not(testing::IsEmpty()));
    EXPECT_EQ(with("agent run -o report --trace trace --"), with(""));
    EXPECT_EQ(with("agent run --source proc --"), with(""));
  }
}

TEST_F(Wrapper, KeepsClosedStreamsClosed) {
  EXPECT_EQ(shell("agent run -o report -- sh -c '! [ -e /proc/$$/fd/0 ] && ! [ -e /proc/$$/fd/2 ]' "
                  "<&- 2>&-")
                .status,
            0);
  EXPECT_THAT(scratch.read("report"), HasSubstr("exit 0"));
}

TEST_F(Wrapper, PassesArgumentsAsTheyAre) {
  const char* printed = "[a,b]||--json|--|-o|";
  EXPECT_EQ(shell("agent run -o /dev/null -- printf '%s|' '[a,b]' '' --json -- -o").out, printed);
  EXPECT_EQ(shell("agent run -o /dev/null --tree printf '%s|' '[a,b]' '' --json -- -o").out,
            printed);
}

TEST_F(Wrapper, ExitsAsTheCommandDid) {
  scratch.write("plain", "exit 9");
  EXPECT_EQ(shell("agent run -- sh -c 'exit 42'").status, 42);
  EXPECT_EQ(shell("agent run -- sh -c 'kill -SEGV $$'").status, 128 + SIGSEGV);
  EXPECT_EQ(shell("agent run -- ./plain").status, 126);
  EXPECT_EQ(shell("chmod +x plain; agent run -- ./plain").status, 9);
  const auto missing = shell("agent run -- no-such-program");
  EXPECT_EQ(missing.status, 127);
  EXPECT_EQ(missing.err, "agent: cannot run no-such-program: No such file or directory\n");
}

TEST_F(Wrapper, DiesOfSigintAfterReportingSoThatLoopsStop) {
  const auto run = shell("exec agent run -- sh -c 'kill -INT $$'");
  EXPECT_TRUE(run.signalled);
  EXPECT_EQ(run.status, 128 + SIGINT);
  EXPECT_THAT(run.err, HasSubstr("killed by SIGINT"));
}

// The agent passes signals on in order, so a second copy would come before the SIGUSR1.
TEST_F(Wrapper, DeliversASignalOnceHoweverItWasAddressed) {
  Running run = start(kAgentRun + std::string("-- workload name-signals"));
  run.read_line();
  for (const pid_t target : {run.pid(), -run.pid(), run.pid()})
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGTSTP}) {
      kill(target, signal);
      EXPECT_EQ(run.read_line(), sigabbrev_np(signal));
      for (int round = 0; round < 2; ++round) {
        kill(run.pid(), SIGUSR1);
        EXPECT_EQ(run.read_line(), "USR1");
      }
    }
  kill(run.pid(), SIGUSR2);
  EXPECT_EQ(run.finish().out, "USR2\n");
}

TEST_F(Wrapper, SigtermCancelsTheRunAndTheReportIsWritten) {
  Running run = start(kAgentRun + std::string("-- sh -c 'echo; exec sleep 600'"));
  run.read_line();
  kill(run.pid(), SIGTERM);
  EXPECT_EQ(run.finish().status, 128 + SIGTERM);
  EXPECT_EQ(record()["outcome"], "cancelled");
  EXPECT_EQ(record()["signal"], SIGTERM);
  EXPECT_EQ(record()["exit_code"], nullptr);
}

TEST_F(Wrapper, JobControlWorksInAShell) {
  Running terminal = start("PS1='ready> ' exec bash --norc -i", Terminal::yes);
  terminal.read_through("ready> ");
  terminal.send("agent run -- sed s/ping/pong/\nping\n");
  terminal.read_through("pong\r\n");
  terminal.send("ping\n");
  terminal.read_through("pong\r\n");
  terminal.send("\x1a");
  terminal.read_through("Stopped");
  terminal.send("fg\n");
  terminal.read_through("s/ping/pong/");
  terminal.read_through("s/ping/pong/");
  terminal.send("ping again\n");
  terminal.read_through("pong again");
  terminal.send("\x03");
  terminal.read_through("killed by SIGINT");
  terminal.read_through("ready> ");
  terminal.send("echo status $?\n");
  EXPECT_THAT(terminal.read_through("status 130"), HasSubstr("status 130"));
}

TEST_F(Wrapper, ACommandStoppedAndContinuedAloneCarriesOn) {
  Running run = start("exec agent run -- sh -c 'echo $$; kill -STOP $$; echo on'");
  const pid_t command = std::stoi(run.read_line());
  ASSERT_TRUE(comes_to_a_stop(command));
  kill(command, SIGCONT);
  EXPECT_EQ(run.finish().out, "on\n");
}

// As ninja does under the jobserver, just after fg.
TEST_F(Wrapper, ACommandThatStopsAgainDoesNotStopTheAgentAgain) {
  Running run = start("exec agent run -- sh -c 'echo $$; exec workload name-signals'");
  const pid_t command = std::stoi(run.read_line());
  run.read_line();
  kill(run.pid(), SIGTSTP);
  ASSERT_EQ(run.read_line(), "TSTP");
  kill(command, SIGSTOP);
  ASSERT_TRUE(comes_to_a_stop(run.pid()));
  kill(command, SIGCONT);
  kill(command, SIGSTOP);
  ASSERT_TRUE(comes_to_a_stop(command));
  kill(run.pid(), SIGCONT);
  kill(command, SIGUSR2);
  EXPECT_THAT(run.finish().out, HasSubstr("USR2"));
}

TEST_F(Wrapper, LimitsHoldWhileTheCommandAloneIsStopped) {
  // Job control's signals stop only a process whose group has a parent in the session.
  EXPECT_EQ(
      shell("bash -mc 'agent run --timeout 0.3 -- sh -c \"kill -TSTP \\$\\$; sleep 600\"; exit $?'")
          .status,
      128 + SIGTERM);
}

TEST_F(Wrapper, ASignalForTheCommandsParentIsNotBounced) {
  EXPECT_EQ(shell("agent run -- sh -c 'kill -USR1 $PPID; sleep 0.2'").status, 0);
}

TEST_F(Wrapper, ColoursATerminalOnlyAndNotUnderNoColor) {
  EXPECT_THAT(start("agent run -- true", Terminal::yes).read_through("request"),
              HasSubstr("\x1b["));
  EXPECT_THAT(start("NO_COLOR=1 agent run -- true", Terminal::yes).read_through("request"),
              Not(HasSubstr("\x1b")));
  EXPECT_THAT(shell("agent run -- true").err, Not(HasSubstr("\x1b")));
}

TEST_F(Wrapper, JsonIsAllThatItPutsOnStderr) {
  const auto run = shell("agent run --json --source proc -- echo \"$(printf 'caf\\351')\"");
  EXPECT_EQ(run.out, "caf\351\n");
  EXPECT_EQ(Json::parse(run.err)["command"][1], "caf\uFFFD");
  const Json missing = Json::parse(shell("agent run --json -- no-such-program").err);
  EXPECT_EQ(missing["exit_code"], 127);
  EXPECT_EQ(missing["resources"], nullptr);
}

TEST_F(Wrapper, WritesATraceAndSnakemakesTable) {
  shell("agent run --trace trace --format snakemake -o table -- sleep 0.1");
  EXPECT_THAT(scratch.read("table"), HasSubstr("cpu_time\n0."));
  EXPECT_THAT(Json::parse(scratch.read("trace"))["traceEvents"].dump(), HasSubstr("\"ph\":\"X\""));
}

TEST_F(Wrapper, RefusesBadInputInOneLineBeforeTheCommandStarts) {
  scratch.write("kept", "an earlier report");
  for (const char* options :
       {"--timeout soon", "--timeout 0", "--timeout=-1", "--max-memory 12Q", "--max-memory 512",
        "--interval 0.01", "--history 2001", "--history=-1", "--source cgroup", "--format xml",
        "--json --format snakemake", "--frobnicate", "--user no-such-user", "-o no/such/folder",
        "-o .", "-o ''", "--trace no/such/folder", "--trace kept"}) {
    const auto run = shell(fmt::format("agent run -o kept {} -- echo started", options));
    EXPECT_EQ(run.status, 125) << options;
    EXPECT_EQ(run.out, "") << options;
    EXPECT_THAT(run.err, MatchesRegex("agent: [^\n]+\n")) << options;
  }
  EXPECT_EQ(scratch.read("kept"), "an earlier report");
  for (const char* arguments : {"", "run", "run --", "run -o", "walk", "attach", "attach 0",
                                "attach 4194305", "attach --cgroup /nowhere"})
    EXPECT_EQ(shell(fmt::format("agent {}", arguments)).status, 125) << arguments;
}

TEST_F(Wrapper, AFailedWriteOfTheReportIsAnError) {
  const auto run = shell("agent run -o /dev/full -- true");
  EXPECT_EQ(run.status, 125);
  EXPECT_EQ(run.err, "agent: cannot write to /dev/full: No space left on device\n");
  EXPECT_EQ(shell("agent run --trace /dev/full -- true").status, 125);
  EXPECT_EQ(shell("agent run -- true 2>&-").status, 125);
}

}  // namespace
}  // namespace tidemark::test
