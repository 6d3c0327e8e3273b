#pragma once

#include <optional>

#include "support/shell.h"

namespace tidemark::test {

// A host of the test's own: a network namespace, perhaps with a batch system, and a folder. Its
// daemon listens on port 9745 there.
class Site {
 public:
  static constexpr const char* kAdminToken = "the-admins-token-0123456789";
  static constexpr const char* kReporterToken = "the-farms-token-0123456789";

  // `launcher` is one of the with-* scripts, and its arguments.
  explicit Site(const std::string& launcher = "with-network");
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  // Of a process in the namespace.
  [[nodiscard]] const std::string& pid() const { return pid_; }
  [[nodiscard]] const Scratch& folder() const { return folder_; }
  [[nodiscard]] Running start(const std::string& script) const;
  Finished shell(const std::string& script) const { return start(script).finish(); }
  // Each expects the script to succeed.
  void must(const std::string& script) const;
  [[nodiscard]] Json json_of(const std::string& script) const;

  // `web` is more keys of that map, or empty for plain HTTP and a reporter token for `farm`.
  void start_daemon(const std::string& config, const std::string& web = "");
  void stop_daemon();
  [[nodiscard]] pid_t daemon_pid() const { return daemon_->pid(); }

  // The body, and the status as curl's stderr.
  Finished http(const std::string& path, const std::string& options = "",
                const std::string& token = kAdminToken) const;
  [[nodiscard]] Json get(const std::string& path) const { return Json::parse(http(path).out); }
  int post(const std::string& path, const std::string& body,
           const std::string& token = kAdminToken) const;

 private:
  Scratch folder_;
  Running holder_;
  std::string pid_;
  std::string enter_;
  std::optional<Running> daemon_;
};

// Waits until `actual()` has each of the values that `expected` gives by JSON pointer.
testing::AssertionResult comes_to(const std::function<Json()>& actual, const Json& expected);

}  // namespace tidemark::test
