// Where the runner keeps what outlasts a run of a DAG.
#pragma once

#include "base/files.h"
#include "exec/user.h"

namespace tidemark {

// An FNV-1a hash of a list of texts. Its values are stored in files, so it must never change.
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
  // With O_CREAT, this also makes the folder.
  [[nodiscard]] Result<Fd> open(std::string_view name, int flags) const;
  // Empty if there is no such file.
  [[nodiscard]] Result<std::string> read(std::string_view name) const;
  // Removes the first line from the `text` of a file, and fails if that line is not `format`.
  [[nodiscard]] Status take_format_line(std::string_view name, std::string_view& text,
                                        std::string_view format) const;
  // A reader finds all of the old text or all of the new. Hold the file's lock meanwhile.
  [[nodiscard]] Status replace(std::string_view name, std::string_view text) const;
  // Succeeds if there is no such file, even where nothing can be written.
  [[nodiscard]] Status remove(std::string_view name) const;
  enum class IfLocked : bool { wait, refuse };  // A refusal has the code EWOULDBLOCK.
  // The lock is exclusive, and lasts as long as the descriptor.
  [[nodiscard]] Result<Fd> lock(std::string_view name, IfLocked if_locked) const;

 private:
  [[nodiscard]] std::string path(std::string_view name) const {
    return fmt::format("{}/{}", folder_, name);
  }

  std::string folder_;
  std::optional<User> owner_;
};

// Removes the next line from `text` and gives it. A line that a crash cut short does not count.
std::optional<std::string_view> take_whole_line(std::string_view& text);

}  // namespace tidemark
