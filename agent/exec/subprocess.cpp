#include "exec/subprocess.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"

namespace tidemark {
namespace {

// Gives a helper's stderr up to the first empty line, after which HTCondor prints pages of advice.
std::string first_complaint(std::string_view errors) {
  errors = trim(errors);
  std::string line;
  for (const auto word : split(errors.substr(0, errors.find("\n\n"))))
    line += fmt::format(" {}", word);
  return line.empty() ? "" : ':' + printable(line, 300);
}

}  // namespace

Result<Subprocess> Subprocess::start(Command command, const Options& options) {
  Subprocess helper(command.arguments.front(), options.timeout);
  const Fd input =
      TRY(options.input.empty() ? open_file("/dev/null", O_RDONLY) : file_holding(options.input));
  Pipe output = options.streams_output ? TRY(open_pipe()) : Pipe{TRY(file_holding(""))};
  if (!options.shares_stderr) helper.errors_ = TRY(file_holding(""));
  command.descriptors = {input.get(), (output.writer ? output.writer : output.reader).get(),
                         helper.errors_.get()};
  command.signal_mask = sigset_t{};
  command.own_session = true;
  const Child child = TRY(spawn(command));
  helper.pid_ = child.pid;
  helper.output_ = std::move(output.reader);
  if (child.exec_error) return tl::unexpected(*child.exec_error);
  return helper;
}

// If SIGCHLD is ignored, the kernel reaps the child, and its status is lost.
std::optional<int> Subprocess::poll() {
  if (int status = 0; !wait_status_ && waitpid(pid_, &status, WNOHANG) != 0) wait_status_ = status;
  return wait_status_;
}

bool Subprocess::ends_by(Instant time) {
  constexpr Seconds kWithoutPidfd{0.002};
  const Fd process = poll() ? Fd() : open_pidfd(pid_);
  while (!poll() && now() < time)
    wait_readable({process.get()}, process ? time : now() + kWithoutPidfd);
  return wait_status_.has_value();
}

// A process that is stuck in the kernel is not waited for.
void Subprocess::kill_group() {
  if (!output_ || pid_ == 0 || wait_status_) return;
  kill(-pid_, SIGKILL);
  ends_by(now() + Seconds(1));
  pid_ = 0;
}

Status Subprocess::wait() {
  if (output_was_cut_ || !ends_by(deadline_)) {
    kill_group();
    return fail("{} timed out after {}", program_, format_duration(timeout_));
  }
  if (WIFSIGNALED(*wait_status_))
    return fail("{} was ended by signal {}", program_, WTERMSIG(*wait_status_));
  if (wait_status_ == 0) return {};
  return fail("{} exited with {}{}", program_, WEXITSTATUS(*wait_status_),
              first_complaint(errors(2 * kKiB)));
}

std::size_t Subprocess::read_some(std::span<char> buffer) {
  while (now() < deadline_)
    if (wait_readable({output_.get()}, deadline_))
      return std::max<ssize_t>(
          TEMP_FAILURE_RETRY(read(output_.get(), buffer.data(), buffer.size())), 0);
  output_was_cut_ = true;
  return 0;
}

std::string Subprocess::start_of(const Fd& file, Bytes most) {
  struct stat status{};
  std::string text(fstat(file.get(), &status) == 0 ? std::min<Bytes>(status.st_size, most) : 0,
                   '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0));
  return text;
}

Result<std::string> output_of(Arguments arguments, std::optional<User> user) {
  Subprocess helper = TRY(Subprocess::start(
      {.arguments = std::move(arguments), .user = std::move(user)}, {.shares_stderr = true}));
  TRY(helper.wait());
  return helper.output();
}

}  // namespace tidemark
