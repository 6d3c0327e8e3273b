// Where the runner keeps what outlasts a run of a DAG.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "exec/user.h"

namespace tidemark {

// FNV-1a, over parts that are kept apart. It goes into files, so it must never change.
class Digest {
 public:
  Digest& add(std::string_view part) {
    for (const unsigned char byte : part) value_ = (value_ ^ byte) * kPrime;
    value_ *= kPrime;
    return *this;
  }
  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  static constexpr std::uint64_t kPrime = 1099511628211U;
  std::uint64_t value_ = 14695981039346656037U;
};

// The files of one DAG. They are private to their owner, and are reached with the owner's rights.
class StateFiles {
 public:
  // `root` is empty for $XDG_STATE_HOME/tidemark/dags. `identity` tells this DAG from any other.
  StateFiles(const std::string& root, std::string_view identity, std::optional<User> owner = {});
  // A file's identity is its real path.
  static StateFiles of_file(const std::string& root, const std::string& path,
                            std::optional<User> owner = {});

  [[nodiscard]] const std::string& folder() const { return folder_; }
  // With O_CREAT it also makes the folder.
  [[nodiscard]] Result<Fd> open(std::string_view name, int flags) const;
  // Empty if there is no such file.
  [[nodiscard]] Result<std::string> read(std::string_view name) const;
  // Whoever reads it finds all of the old text or all of the new. Hold its lock meanwhile.
  [[nodiscard]] Status replace(std::string_view name, std::string_view text) const;
  // It succeeds if there is no such file, even where nothing can be written.
  [[nodiscard]] Status remove(std::string_view name) const;
  enum class IfLocked : bool { wait, refuse };  // A refusal has the code EWOULDBLOCK.
  // The lock is exclusive, and lasts as long as the descriptor.
  [[nodiscard]] Result<Fd> lock(std::string_view name, IfLocked if_locked) const;

 private:
  std::string folder_;
  std::optional<User> owner_;
};

// Removes the first line of a state file, which names its format. An empty file has any.
Status take_format_line(std::string_view& text, std::string_view expected);
// Removes the next line. One that a crash cut short is no line.
std::optional<std::string_view> take_whole_line(std::string_view& text);

}  // namespace tidemark
