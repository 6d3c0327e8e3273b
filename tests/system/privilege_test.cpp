// Running with too little privilege, and with more than the command should have.
#include "support/shell.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class Privilege : public ShellTest {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    share_programs();
  }

  static constexpr const char* kUnderSudo =
      "SUDO_UID=65534 SUDO_GID=65534 SUDO_COMMAND='/usr/bin/agent run' ";
};

TEST_F(Privilege, WithoutRootItSamplesAndSaysWhy) {
  const auto run = shell(kAsNobody + std::string("agent run -- workload hold 30"));
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("/proc, exact: false"));
  EXPECT_THAT(run.err, HasSubstr("\n  sampled from /proc: eBPF needs root; run agent with sudo, or "
                                 "start the daemon, for exact figures\n"));
}

TEST_F(Privilege, AskingForEbpfFailsInsteadOfFallingBack) {
  const auto run = shell(kAsNobody + std::string("agent run --source ebpf -- echo started"));
  EXPECT_EQ(run.status, 125);
  EXPECT_EQ(run.out, "");
}

TEST_F(Privilege, RootOfAUserNamespaceFallsBack) {
  shell("unshare -r agent run --json -o record.json -- true");
  EXPECT_THAT(record()["resources"]["inexact_reasons"].dump(), HasSubstr("user namespace"));
}

#ifndef TIDEMARK_SANITIZED  // The sanitizers need /proc themselves.
TEST_F(Privilege, ACommandThatCannotBeMeasuredStillRuns) {
  const auto run = shell(
      "unshare -m sh -c 'mount -t tmpfs none /proc; agent run --json -o record.json -- sh -c "
      "\"exit 3\"'");
  EXPECT_EQ(run.status, 3);
  EXPECT_EQ(record()["resources"], nullptr);
  EXPECT_EQ(record()["error"], "/proc is not mounted; mount it");
}
#endif

TEST_F(Privilege, AnUnreadableProcessBlanksNothing) {
  shell("cp bin/workload bin/secret; chmod 4711 bin/secret; HOLD_MS=300 " + std::string(kAsNobody) +
        "agent run --json -o record.json --interval 0.1 -- sh -c 'secret hold 40 & workload "
        "forked-workers; wait'");
  EXPECT_THAT(mib(record()["resources"]["max_memory_bytes"]), Between(115, 170));
}

TEST_F(Privilege, DoctorSaysWhatWorksAndWhyNot) {
  EXPECT_THAT(shell("agent doctor").out, HasSubstr("ok  eBPF         a trial run was exact\n"));
  EXPECT_THAT(shell(kAsNobody + std::string("agent doctor")).out,
              HasSubstr("no  privilege    eBPF needs root"));
}

TEST_F(Privilege, UnderSudoTheCommandAndTheReportAreTheCallers) {
  const auto run =
      shell(kUnderSudo + std::string("agent run --json -o record.json -- sh -c 'id; echo $USER; "
                                     "grep CapPrm /proc/$$/status'; stat -c %u record.json"));
  EXPECT_EQ(run.out,
            "uid=65534(nobody) gid=65534(nogroup) "
            "groups=65534(nogroup)\nnobody\nCapPrm:\t0000000000000000\n65534\n");
  EXPECT_EQ(record()["resources"]["exact"], true);
}

TEST_F(Privilege, UnderSudoTheReportCannotReplaceRootsFile) {
  scratch.write("roots", "precious");
  EXPECT_EQ(shell(kUnderSudo + std::string("agent run -o roots -- true")).status, 125);
  EXPECT_EQ(scratch.read("roots"), "precious");
}

TEST_F(Privilege, UserOptionAndRootShellsKeepRoot) {
  EXPECT_EQ(shell(kUnderSudo + std::string("agent run --user root -- id -u")).out, "0\n");
  EXPECT_EQ(shell("SUDO_UID=65534 SUDO_COMMAND=./install-agent.sh agent run -- id -u").out, "0\n");
  EXPECT_EQ(shell("agent run --user nobody -- id -u").out, "65534\n");
  EXPECT_EQ(shell(kAsNobody + std::string("agent run --user root -- true")).status, 125);
}

}  // namespace
}  // namespace tidemark::test
