#include "batch/query.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "exec/spawn.h"

namespace tidemark {
namespace {

// A pipe that ends early at a deadline.
class TimedPipe : public std::streambuf {
 public:
  TimedPipe(int fd, Instant deadline) : fd_(fd), deadline_(deadline) {}
  [[nodiscard]] bool was_cut() const { return was_cut_; }

 private:
  int_type underflow() override {
    while (now() < deadline_) {
      if (!wait_readable({fd_}, deadline_)) continue;
      const ssize_t count = TEMP_FAILURE_RETRY(read(fd_, buffer_.data(), buffer_.size()));
      if (count <= 0) return traits_type::eof();
      setg(buffer_.data(), buffer_.data(), buffer_.data() + count);
      return traits_type::to_int_type(buffer_.front());
    }
    was_cut_ = true;
    return traits_type::eof();
  }

  int fd_;
  Instant deadline_;
  bool was_cut_ = false;
  std::array<char, 64 * kKiB> buffer_{};
};

std::vector<std::string> client_environment() {
  constexpr std::array kWithheld{"SINFO_", "SQUEUE_", "SLURM_TIME_FORMAT=", "TIDEMARK_"};
  std::vector<std::string> variables{"SLURM_TIME_FORMAT=%s"};  // Unix time has no zone.
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::none_of(kWithheld, [&](auto start) { return variable.starts_with(start); }))
      variables.emplace_back(variable);
  }
  return variables;
}

std::optional<int> wait_status_by(pid_t child, Instant deadline) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (now() >= deadline) return std::nullopt;
    wait_readable({}, now() + Seconds(0.002));
  }
  return status;
}

// Up to the first empty line, after which HTCondor gives pages of advice.
std::string first_complaint(const Fd& errors) {
  std::array<char, 2048> bytes{};
  const ssize_t count = pread(errors.get(), bytes.data(), bytes.size(), 0);
  const auto text = trim({bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
  std::string line;
  for (const auto word : split(text.substr(0, text.find("\n\n")))) line += fmt::format(" {}", word);
  return line.empty() ? "" : ':' + printable(line, 300);
}

}  // namespace

Status run_query(std::vector<std::string> arguments, Seconds timeout, const OutputParser& parse) {
  const std::string program = arguments.front();
  const Instant deadline = now() + timeout;
  const Fd nothing = TRY(open_file("/dev/null", O_RDONLY));
  const Fd errors = TRY(file_holding(""));
  Pipe pipe = TRY(open_pipe());
  const Child child = TRY(spawn({.arguments = std::move(arguments),
                                 .descriptors = {nothing.get(), pipe.writer.get(), errors.get()},
                                 .environment = client_environment(),
                                 .own_session = true}));
  pipe.writer = {};

  TimedPipe bytes(pipe.reader.get(), deadline);
  std::istream output(&bytes);
  const Status parsed = parse(output);
  output.clear();
  output.ignore(std::numeric_limits<std::streamsize>::max());

  const auto status = bytes.was_cut() ? std::nullopt : wait_status_by(child.pid, deadline);
  if (!status) {
    kill(-child.pid, SIGKILL);
    wait_status_by(child.pid, now() + Seconds(1));
    return fail("{} timed out after {}", program, format_duration(timeout));
  }
  if (child.exec_error) return tl::unexpected(*child.exec_error);
  if (WIFSIGNALED(*status)) return fail("{} was ended by signal {}", program, WTERMSIG(*status));
  if (*status != 0)
    return fail("{} exited with {}{}", program, WEXITSTATUS(*status), first_complaint(errors));
  if (!parsed) return fail("{} printed {}", program, parsed.error().message);
  return {};
}

}  // namespace tidemark
