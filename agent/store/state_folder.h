// The state folder: what lies where in it, its lock, and its place for damaged files.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "store/spool.h"

namespace tidemark {

// Where damaged state files are kept for a person to look at, while the work goes on.
inline std::string damaged_folder(const std::string& state_folder) {
  return state_folder + "/damaged";
}

// Moves the file into damaged_folder(), and logs what was wrong. For a file that is missing, an
// empty one is left there, since the metrics count them. Gives the new path.
std::string set_aside(const std::string& file, const std::string& state_folder,
                      std::string_view what_is_wrong);

// The folder of the daemon's state, held against any second daemon.
class StateFolder {
 public:
  static Result<StateFolder> claim(const std::string& path);

  [[nodiscard]] std::string ledger() const { return path_ + "/ledger.db"; }
  [[nodiscard]] Spool spool() const { return Spool(path_); }
  [[nodiscard]] std::string receipts() const { return path_ + "/reporting"; }
  [[nodiscard]] std::string damaged() const { return damaged_folder(path_); }
  [[nodiscard]] std::string clock() const { return path_ + "/clock"; }
  [[nodiscard]] std::string claims() const { return path_ + "/claims"; }
  [[nodiscard]] std::string learned() const { return path_ + "/learned"; }
  [[nodiscard]] std::string documents(const std::string& dag) const {
    return path_ + "/dags/" + dag;
  }
  [[nodiscard]] std::string document(const std::string& dag, const std::string& run_id) const {
    return documents(dag) + '/' + run_id + ".json";
  }
  // Gives the HTTP API's token from the file `token`, which is made if there is none.
  [[nodiscard]] Result<std::string> token() const;

 private:
  StateFolder(std::string path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  Fd lock_;
};

// Tries for a second, in which a daemon that was just killed lets go of what it had open.
bool retry_briefly(const std::function<bool()>& succeeds);

}  // namespace tidemark
