// The named runs that no daemon has taken, left for `agent check` or for a daemon that comes back.
//
// Each is a file of up to two lines of JSON: its introduction, and its record. It is locked for as
// long as its agent lives.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "model/json.h"

namespace tidemark {

struct LocalRun {
  std::string run_id;
  std::string job;
  std::string started_at;
  std::string socket;  // Where it looked for a daemon.
  Json record;         // Null while it runs. That of one whose agent died says so.

  // What opens its connections to a daemon.
  [[nodiscard]] Json introduction() const;
};

class LocalRuns {
 public:
  static constexpr std::size_t kMostWaiting = 10'000;

  // In the user's state. It makes nothing yet.
  static Result<LocalRuns> find();

  [[nodiscard]] const std::string& folder() const { return folder_; }

  // Gives its file.
  [[nodiscard]] Result<Fd> begin(const LocalRun& run) const;
  static Status end(const Fd& file, const Json& record);

  // Oldest first.
  [[nodiscard]] std::vector<std::string> run_ids() const;
  [[nodiscard]] std::optional<LocalRun> read(const std::string& run_id) const;
  void remove(const std::string& run_id) const;

  // Gives the daemon at that socket up to `most` of the finished runs that were meant for it.
  void hand_over(const std::string& socket, std::size_t most) const;

  // `agent run` reads no configuration, so `agent check` leaves it each job's `expect`.
  [[nodiscard]] Status set_expected(const std::map<std::string, std::string>& by_job) const;
  [[nodiscard]] std::string expected_of(const std::string& job) const;

 private:
  explicit LocalRuns(std::string folder) : folder_(std::move(folder)) {}
  [[nodiscard]] std::string runs() const { return folder_ + "/running/"; }
  [[nodiscard]] std::string expectations() const { return folder_ + "/expect/"; }

  std::string folder_;
};

}  // namespace tidemark
