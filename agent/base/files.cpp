#include "base/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.h"

namespace tidemark {

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

Status Fd::close() {
  if (fd_ >= 0 && ::close(std::exchange(fd_, -1)) != 0) return fail_errno("cannot close");
  return {};
}

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd fd(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
  if (!fd) return fail_errno("cannot open {}", path);
  return fd;
}

Result<Pipe> open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<Fd> file_holding(std::string_view bytes) {
  Fd file(memfd_create("tidemark", MFD_CLOEXEC));
  if (!file) return fail_errno("cannot make a file in memory");
  TRY(write_all(file.get(), bytes));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

Result<std::string> read_all(int fd) {
  std::string text;
  std::array<char, 16384> chunk;  // NOLINT(cppcoreguidelines-pro-type-member-init): read fills it.
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(fd, chunk.data(), chunk.size()))) {
    if (count < 0) return fail_errno("cannot read");
    text.append(chunk.data(), count);
  }
  return text;
}

Result<std::string> read_file(const std::string& path) {
  const Fd fd = TRY(open_file(path, O_RDONLY));
  return read_all(fd.get());
}

Status write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {  // A command may leave a descriptor that we share non-blocking.
      pollfd writable{.fd = fd, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else {
      return fail_errno("cannot write");
    }
  }
  return {};
}

Status sync_path(const std::string& path) {
  const Fd file = TRY(open_file(path, O_RDONLY));
  // Some file systems cannot sync a folder.
  if (fsync(file.get()) != 0 && errno != EINVAL) return fail_errno("cannot write {}", path);
  return {};
}

Status replace_file(const std::string& path, std::string_view bytes, Sync sync) {
  const std::string draft_path = path + ".new";
  const auto write_draft = [&]() -> Status {
    Fd draft = TRY(open_file(draft_path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
    TRY(write_all(draft.get(), bytes));
    TRY(draft.close());
    if (sync == Sync::now) TRY(sync_path(draft_path));
    if (rename(draft_path.c_str(), path.c_str()) != 0) return fail_errno("cannot replace {}", path);
    return {};
  };
  TRY(write_draft().map_error([&](Error error) {
    unlink(draft_path.c_str());
    return error;
  }));
  return sync == Sync::now ? sync_path(std::filesystem::path(path).parent_path() / ".") : Status();
}

Result<std::string> find_program(std::string_view name) {
  std::error_code error;
  const auto here = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  for (const char* folder : {".", "../" TIDEMARK_LIBEXEC, "../../bin"})
    if (auto path = (here / folder / name).lexically_normal(); access(path.c_str(), X_OK) == 0)
      return path;
  return fail("{} is not installed with this program; install the whole of Tidemark", name);
}

Count limit_open_files(Count most) {
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit after{std::min<rlim_t>(most, before.rlim_max), before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &after);
  return before.rlim_cur;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error))
    names.push_back(entry->path().filename());
  return names;
}

bool wait_readable(const std::vector<int>& fds, Instant deadline, int or_writable) {
  std::vector<pollfd> polled;
  polled.reserve(fds.size());
  for (const int fd : fds) polled.push_back({.fd = fd, .events = POLLIN});
  if (or_writable >= 0) polled.push_back({.fd = or_writable, .events = POLLOUT});
  const Seconds longest = std::chrono::hours(24);
  const auto left = std::chrono::ceil<std::chrono::nanoseconds>(
      std::clamp(deadline - now(), Seconds::zero(), longest));
  const timespec timeout{left.count() / std::nano::den, left.count() % std::nano::den};
  return ppoll(polled.data(), polled.size(), &timeout, nullptr) > 0;
}

std::string state_home(const std::string& home) {
  const std::string chosen = environment("XDG_STATE_HOME");
  return (chosen.starts_with('/') ? chosen : home + "/.local/state") + "/tidemark";
}

Status make_private_folders(const std::string& folder) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    const std::string reached = folder.substr(0, end);
    if (mkdir(reached.c_str(), 0700) != 0 && errno != EEXIST)
      return fail_errno("cannot make {}", reached);
  }
  return {};
}

Fd open_pidfd(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

void signal_pidfd(const Fd& process, int signal) {
  syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
}

}  // namespace tidemark
