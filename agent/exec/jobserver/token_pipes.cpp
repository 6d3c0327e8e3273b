#include "exec/jobserver/token_pipes.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "measure/proc/procfs.h"

namespace tidemark {

Result<TokenPipes> TokenPipes::open(const std::optional<User>& user) {
  TokenPipes pipes;
  // Not in $TMPDIR: clients cut the path at a space.
  const std::string path =
      fmt::format("/tmp/tidemark-jobserver-{:08x}{:08x}", arc4random(), arc4random());
  if (mkfifo(path.c_str(), 0600) != 0) return fail_errno("cannot make the jobserver's {}", path);
  pipes.fifo_ = path;
  pipes.offers_ = TRY(open_file(path, O_RDWR | O_NONBLOCK));
  if (user && fchown(pipes.offers_.get(), user->uid, user->gid) != 0)
    return fail_errno("cannot give {} to {}", path, user->name);
  // Open for writing too, so that no client reads the end of the stream if we are killed.
  pipes.clients_reader_ = TRY(open_file(path, O_RDWR));
  pipes.returns_ = TRY(open_pipe());
  fcntl(pipes.returns_.reader.get(), F_SETFL, O_NONBLOCK);
  // Clients also inherit the reader of `returns_`, so that none dies of SIGPIPE if we are killed.
  for (const Fd* inherited :
       {&pipes.clients_reader_, &pipes.returns_.writer, &pipes.returns_.reader})
    fcntl(inherited->get(), F_SETFD, 0);
  return pipes;
}

TokenPipes::~TokenPipes() {
  if (offers_) unlink(fifo_.c_str());
}

bool TokenPipes::lacks_descriptors(pid_t client) const {
  const auto opens = [client](int fd) {
    std::error_code closed;
    return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", client, fd), closed)
        .string();
  };
  // An exiting client loses both its descriptors and its environment, so the latter is read last.
  return opens(clients_reader()) != fifo_ &&
         Procfs().variables(client).find(fmt::format("--jobserver-auth={},{}", clients_reader(),
                                                     clients_writer())) != std::string::npos;
}

bool TokenPipes::take_back(const Fd& from, std::size_t most) {
  std::array<char, 4096> tokens;
  const ssize_t count = read(from.get(), tokens.data(), std::min(most, tokens.size()));
  issued_ -= std::clamp<ssize_t>(count, 0, static_cast<ssize_t>(issued_));
  return count > 0;
}

bool TokenPipes::collect() {
  // The FIFO first: whoever put a token there is about to take it again.
  const bool by_fifo = !offering_ && take_back(offers_, SIZE_MAX);
  return take_back(returns_.reader, SIZE_MAX) || by_fifo;
}

TokenCount TokenPipes::count() const {
  int bytes = 0;
  ioctl(offers_.get(), FIONREAD, &bytes);
  const auto on_offer = static_cast<std::size_t>(bytes);
  return {issued_ - std::min(issued_, on_offer), on_offer};
}

void TokenPipes::offer(TokenCount counted, std::size_t wanted) {
  offering_ = wanted > 0;
  const std::size_t there = counted.on_offer;
  if (there > wanted) take_back(offers_, there - wanted);
  if (there < wanted && write_all(offers_.get(), std::string(wanted - there, '+')))
    issued_ += wanted - there;
}

void TokenPipes::stop_at_each_write(pid_t client) {
  // The tripwire is opened for reading only, since otherwise reads would set it off too.
  tripwire_ = open_file(fifo_, O_RDONLY | O_NONBLOCK).value_or(Fd());
  const int fd = tripwire_.get();
  if (fcntl(fd, F_SETSIG, SIGSTOP) == 0 && fcntl(fd, F_SETOWN, client) == 0)
    fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC);
}

std::vector<int> TokenPipes::wake_fds() const {
  return {returns_.reader.get(), offering_ ? -1 : offers_.get()};
}

}  // namespace tidemark
