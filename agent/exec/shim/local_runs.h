// The named runs that no daemon has taken, left for `agent check` or for a daemon that comes back.
#pragma once

#include <map>

#include "store/spool.h"

namespace tidemark {

class LocalRuns {
 public:
  static constexpr std::size_t kMostWaiting = 10'000;

  // Finds the folder for these runs within the user's state folder, without creating it.
  static Result<LocalRuns> find();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] Spool spool() const { return Spool(folder_); }

  // Gives the run's file in the spool. `socket` is where the run looked for a daemon.
  [[nodiscard]] Result<Fd> begin(const RunHeader& header, const std::string& socket) const;
  // The run that is returned has a header. It has a record too, unless it is still running.
  [[nodiscard]] std::optional<SpooledRun> read(const std::string& run_id) const;
  // Gives the daemon at that socket up to `most` of the finished runs that were meant for it.
  void hand_over(const std::string& socket, std::size_t most) const;

  // `agent run` reads no configuration, so `agent check` saves each job's `expect` here.
  [[nodiscard]] Status set_expected(const std::map<std::string, std::string>& by_job) const;
  [[nodiscard]] std::string expected_of(const std::string& job) const;

 private:
  explicit LocalRuns(std::string folder) : folder_(std::move(folder)) {}
  [[nodiscard]] std::string expectations() const { return folder_ + "/expect/"; }

  std::string folder_;
};

}  // namespace tidemark
