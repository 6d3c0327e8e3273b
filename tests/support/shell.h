// Runs the built programs as a user would: from a shell, with them on its PATH.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "support/scratch.h"

// A test that cannot run is skipped, except in CI.
#define NEEDS(condition, what)                                            \
  if (!(condition)) {                                                     \
    if (::tidemark::environment("CI") == "true") FAIL() << "needs " what; \
    GTEST_SKIP() << "needs " what;                                        \
  }
#define NEEDS_ROOT() NEEDS(geteuid() == 0, "root")

namespace tidemark::test {

using tidemark::Json;
using tidemark::json_field;

struct Finished {
  int status = 0;  // As a shell gives it.
  bool signalled = false;
  std::string out;
  std::string err;
};

enum class Terminal : bool { no, yes };

// A script, in a session of its own. Whatever is left of its process group is killed with it.
class Running {
 public:
  Running(const std::string& script, const std::filesystem::path& folder, Terminal terminal);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void send(std::string_view text) const;
  // Takes the output up to and including `text`. Throws if it does not come.
  std::string read_through(std::string_view text);
  std::string read_line() { return std::string(trim(read_through("\n"))); }
  // Closes its input and waits for it.
  Finished finish();

 private:
  bool read_more();

  pid_t pid_ = 0;
  Fd input_;
  Fd output_;
  Fd errors_;
  std::string unread_;
};

// Each test has its own working folder.
class ShellTest : public testing::Test {
 protected:
  [[nodiscard]] Running start(const std::string& script, Terminal terminal = Terminal::no) const {
    return {script, scratch.path(), terminal};
  }
  Finished shell(const std::string& script) const { return start(script).finish(); }
  // The record of `agent run ARGUMENTS`.
  [[nodiscard]] Json record_of(const std::string& arguments) const;
  // What a command started with kAgentRun has written.
  [[nodiscard]] Json record() const { return Json::parse(scratch.read("record.json")); }
  // Lets kAsNobody run the programs, though the checkout may be closed to that user.
  void share_programs() const;

  static constexpr const char* kAgentRun = "exec agent run --json -o record.json ";
  static constexpr const char* kAsNobody =
      "env PATH=\"$PWD/bin:$PATH\" setpriv --reuid 65534 --regid 65534 --clear-groups ";
  Scratch scratch;
};

// Waits for a condition, for half a minute at most.
bool eventually(const std::function<bool()>& holds);
// `state` is the letter in /proc/PID/stat, such as T for stopped.
bool is_in_state(pid_t pid, char state);
bool is_running(pid_t pid);

inline double mib(const Json& bytes) { return bytes.get<double>() / (1 << 20); }
inline auto Between(double low, double high) {
  return testing::AllOf(testing::Ge(low), testing::Le(high));
}

}  // namespace tidemark::test
