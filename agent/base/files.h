// Descriptors, files and folders.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace tidemark {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

  // Some file systems report a failed write only at close.
  Status close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd reader;
  Fd writer;
};

// Every descriptor made here closes on exec.
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0666);
Result<Pipe> open_pipe();
// A file in memory, to be read from its start.
Result<Fd> file_holding(std::string_view bytes);

// A path that opens the same file again.
inline std::string path_of(const Fd& fd) { return fmt::format("/proc/self/fd/{}", fd.get()); }

Result<std::string> read_all(int fd);
Result<std::string> read_file(const std::string& path);
Status write_all(int fd, std::string_view bytes);
// Waits until a file, or the names in a folder, would outlast a loss of power.
Status sync_path(const std::string& path);
enum class Sync : bool { later, now };
// Replaces a file atomically, by way of PATH.new. Only its owner may read the new file.
Status replace_file(const std::string& path, std::string_view bytes, Sync sync = Sync::now);

// Another of our programs: beside this one in a build, or where it is installed.
Result<std::string> find_program(std::string_view name);

// Sets the soft limit on open files, as far as the hard one allows. Gives the old soft limit.
Count limit_open_files(Count most);

// Where a user's state is kept: $XDG_STATE_HOME/tidemark, or what that defaults to for this home.
std::string state_home(const std::string& home);
// Makes the folder, and any above it that are missing, for their owner alone.
Status make_private_folders(const std::string& folder);

// A descriptor that names one process for good. It is empty on kernels before 5.3, and if there is
// no such process.
Fd open_pidfd(pid_t pid);
void signal_pidfd(const Fd& process, int signal);

// The names in a folder. One that cannot be read has none.
std::vector<std::string> list_folder(const std::string& path);

// Waits until one of `fds` is readable or `or_writable` is writable. False at the deadline.
// Negative descriptors are ignored.
bool wait_readable(const std::vector<int>& fds, Instant deadline, int or_writable = -1);

}  // namespace tidemark
