// `agent top` in a real terminal: a tmux server of the test's own.
#include "daemon/fixture.h"

namespace tidemark::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Top : public DaemonTest {
 protected:
  void SetUp() override { NEEDS(shell("command -v tmux").status == 0, "tmux"); }

  void TearDown() override {
    shell(std::string(kTmux) + "kill-server");
    DaemonTest::TearDown();
  }

  std::string tmux(const std::string& arguments) const {
    const Finished ran = shell(kTmux + arguments);
    EXPECT_EQ(ran.status, 0) << arguments << ": " << ran.err;
    return ran.out;
  }

  void open_top() const {
    scratch.write("pane.sh",
                  "trap : INT; before=$(stty -g); echo 'from before'; agent top; status=$?\n"
                  "[ $(stty -g) = $before ] && echo \"restored, status $status\"; read -r _\n");
    tmux("new-session -d -x 120 -y 40 sh pane.sh");
  }

  void press(const std::string& keys) const { tmux("send-keys " + keys); }

  void resize(int width, int height) const {
    tmux(fmt::format("resize-window -x {} -y {}", width, height));
  }

  void await(const testing::Matcher<std::string>& wanted) const {
    std::string screen;
    eventually([&] { return wanted.Matches(screen = tmux("capture-pane -p")); });
    EXPECT_THAT(screen, wanted) << screen;
  }

  // The clock ends the first line at the margin, and the keys are on the last.
  void await_layout(int width, int height) const {
    await(testing::MatchesRegex(
        fmt::format(" Tidemark[^\n]{{{}}}[0-9:]{{8}}\n([^\n]*\n){{{}}}[^\n]*q quit\n", width - 18,
                    height - 2)));
  }

  static std::string held_job() { return fmt::format("[{{name: held, command: '{}'}}]", kHeld); }

  static constexpr const char* kTmux = "SHELL=/bin/sh tmux -u -f /dev/null -S tmux.sock ";
};

TEST_F(Top, ListsFiltersAndOrdersJobsUnderTheNodePanel) {
  run_daemon(
      "[{name: alpha, command: 'true', schedule: '0 0 29 2 *'}, {name: omega, command: "
      "'exit 3'}]");
  run_once("omega");
  open_top();
  await(AllOf(HasSubstr("2 jobs  1 unhealthy"), ContainsRegex("Memory .*[0-9]% of [0-9]"),
              HasSubstr(fmt::format("pid {},", daemon_pid())),
              ContainsRegex("▌ omega +idle +failed +failure.*\n +alpha +idle +ok +never +in ")));
  press("o n");
  await(AllOf(HasSubstr("▌ alpha"), HasSubstr("by name"), Not(HasSubstr("Daemon"))));
  press("/ M E G Enter");
  await(AllOf(HasSubstr("▌ omega"), Not(HasSubstr("alpha"))));
  press("/ q Enter");
  await(HasSubstr("No job's name has 'MEGq' in it."));
  press("q");
  await(AllOf(HasSubstr("from before\nrestored, status 0"), Not(HasSubstr("Tidemark"))));
}

TEST_F(Top, ShowsAJobsChipsResourcesWorkersAndProcesses) {
  run_daemon(fmt::format("[{{name: pool, command: [{}, even-threads, '120000']}}]",
                         *find_program("workload")));
  agent("start pool");
  open_top();
  await(ContainsRegex("pool +running +[0-9]+% +[0-9.]+ [KM]iB"));
  press("Enter");
  await(AllOf(HasSubstr("Running now"), HasSubstr("Memory, each page once")));
  press("Tab");
  await(AllOf(HasSubstr("Busiest workers"), ContainsRegex("workload: shard +[0-9]+%")));
  press("3");
  await(ContainsRegex("COMMAND\n +[0-9]+ +running [^\n]*[KM]iB +/"));
  agent("cancel pool");
  press("1");
  await(AllOf(HasSubstr("Last run"), ContainsRegex("Recent runs.*cancelled")));
}

TEST_F(Top, ActsOnAJobOnlyOnceThatIsConfirmed) {
  run_daemon(held_job());
  open_top();
  await(HasSubstr("▌ held"));
  press("s x p");
  await(HasSubstr("pause  held?"));
  press("y");
  await(ContainsRegex("held +paused"));
  EXPECT_EQ(job("held")["running"], 0);
  press("p y s y");
  await(ContainsRegex("held +running"));
  EXPECT_EQ(job("held")["paused"], false);
  press("c y");
  EXPECT_EQ(await_runs("held", 1)[0]["outcome"], "cancelled");
}

TEST_F(Top, SurvivesResizesInEveryView) {
  run_daemon(held_job());
  agent("start held");
  open_top();
  for (const auto& [key, shown] : {std::pair("Home", "SCHEDULE"),
                                   {"Enter", "each page once"},
                                   {"2", "Where the CPU went"},
                                   {"3", "COMMAND"}}) {
    await_layout(120, 40);
    await(HasSubstr("held"));
    press(key);
    await(HasSubstr(shown));
    resize(1, 1);
    resize(9, 4);
    await(HasSubstr(" Tidema…"));
    resize(120, 12);
    await_layout(120, 12);
    resize(200, 60);
    await_layout(200, 60);
    resize(120, 40);
    await(HasSubstr(shown));
  }
  scratch.write("go", "");
  await_runs("held", 1);
}

TEST_F(Top, WaitsForADaemonAndOutlivesItsRestart) {
  configure(held_job());
  open_top();
  await(AllOf(HasSubstr("no daemon"), ContainsRegex("Memory .*[0-9]% of [0-9]")));
  start_daemon();
  agent("start held");
  await(AllOf(ContainsRegex("held +running +[<0-9]+%"), Not(HasSubstr("no daemon"))));
  press("w");
  await(HasSubstr("Where the CPU went"));

  stop_daemon(SIGKILL);
  await(AllOf(HasSubstr("no daemon"), ContainsRegex("held  running *\n")));
  start_daemon();
  await(AllOf(HasSubstr(fmt::format("pid {},", daemon_pid())), Not(HasSubstr("no daemon"))));
  scratch.write("go", "");
  await(HasSubstr("The last run, of"));
}

TEST_F(Top, AJobsTextStaysText) {
  run_daemon(R"([{name: odd, command: [sh, -c, ':', "\e]2;taken\a\e[2J\u202e\u6f22"]}])");
  run_once("odd");
  open_top();
  await(HasSubstr("▌ odd"));
  press("Enter 3");
  await(ContainsRegex("Tidemark.*]2;taken.*2J.*漢"));
  EXPECT_THAT(tmux("display-message -p '#{pane_title}'"), Not(HasSubstr("taken")));
  const std::string right_to_left{'\xe2', '\x80', '\xae'};
  EXPECT_THAT(tmux("capture-pane -p"), Not(HasSubstr(right_to_left)));
}

TEST_F(Top, PutsTheTerminalBackOnInterruptAndNeedsOne) {
  open_top();
  await(HasSubstr("no daemon"));
  press("C-c");
  await(HasSubstr("restored, status"));

  const Finished piped = shell("agent top");
  EXPECT_EQ(piped.status, 125);
  EXPECT_THAT(piped.err, HasSubstr("needs a terminal"));
  EXPECT_THAT(start("TERM=dumb agent top", Terminal::yes).read_through("TERM=xterm"),
              HasSubstr("of type 'dumb'"));
}

}  // namespace
}  // namespace tidemark::test
