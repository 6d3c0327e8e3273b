#pragma once

#include "config/dag.h"
#include "support/shell.h"

namespace tidemark::test {

// Runs dag.yaml in the scratch folder, where its state is too.
class DagTest : public ShellTest {
 protected:
  void write_dag(std::string_view yaml) const { scratch.write("dag.yaml", yaml); }
  [[nodiscard]] Result<DagConfig> load(std::string_view yaml) const {
    return load_dag_file(scratch.write("dag.yaml", yaml));
  }

  // Tasks can wait for a file with `await NAME`, which gives up when the test is over.
  void SetUp() override {
    const std::string await = scratch.write(
        "tools/await", "#!/bin/sh\nuntil [ -e \"$1\" ] || ! [ -e \"$0\" ]; do sleep 0.01; done\n");
    std::filesystem::permissions(await, std::filesystem::perms::all);
  }

  static std::string dag_run(std::string_view options = "") {
    return fmt::format(
        "exec env XDG_STATE_HOME=\"$PWD/state\" PATH=\"$PWD/tools:$PATH\" agent dag run dag.yaml "
        "{}",
        options);
  }
  static std::string documented(std::string_view options = "") {
    return dag_run(fmt::format("--json -o run.json {}", options));
  }
  [[nodiscard]] Json document() const { return Json::parse(scratch.read("run.json")); }
  Json run(std::string_view options = "") const {  // NOLINT(*-nodiscard)
    shell(documented(options));
    return document();
  }

  // Once a task has written it.
  [[nodiscard]] pid_t pid_in(const std::string& file) const {
    std::optional<pid_t> pid;
    EXPECT_TRUE(eventually([&] {
      pid = to_number<pid_t>(trim(read_file(scratch.path() / file).value_or("")));
      return pid.has_value();
    }));
    return pid.value_or(0);
  }
};

}  // namespace tidemark::test
