#pragma once

#include "base/files.h"
#include "exec/user.h"

namespace tidemark {

struct TokenCount {
  std::size_t taken = 0;
  std::size_t on_offer = 0;
};

// The server's side of GNU make's jobserver protocol: a client reads a byte before it starts any
// job but its first, and writes it back afterwards.
//
// Tokens are offered in a FIFO, which clients reach by path or by an inherited descriptor. The
// latter kind hand them back through a second pipe, so that they cannot take them again unasked.
class TokenPipes {
 public:
  // The next child of this process inherits the clients' descriptors. It will run as `user`.
  static Result<TokenPipes> open(const std::optional<User>& user);
  TokenPipes(TokenPipes&&) = default;
  ~TokenPipes();

  [[nodiscard]] const std::string& fifo() const { return fifo_; }
  [[nodiscard]] int clients_reader() const { return clients_reader_.get(); }
  [[nodiscard]] int clients_writer() const { return returns_.writer.get(); }

  // Whether that process was told of the descriptors, and something has closed them on the way.
  [[nodiscard]] bool lacks_descriptors(pid_t client) const;

  // Takes in the tokens that have come back, and says whether any has.
  bool collect();
  [[nodiscard]] TokenCount count() const;
  // Adds tokens or takes some back, so that `wanted` would be on offer had none moved since
  // `counted`. A token that a client took meanwhile is thus not replaced unseen.
  void offer(TokenCount counted, std::size_t wanted);
  // These are readable when a token comes back. The FIFO is among them only while it offers none.
  [[nodiscard]] std::vector<int> wake_fds() const;

  // Has the kernel send that process SIGSTOP within each write to the FIFO. A client that hands a
  // token back there can then not take it again before we have seen it, however busy the host is.
  void stop_at_each_write(pid_t client);

 private:
  TokenPipes() = default;
  bool take_back(const Fd& from, std::size_t most);

  std::string fifo_;
  Fd offers_;
  Fd clients_reader_;
  Fd tripwire_;
  Pipe returns_;
  std::size_t issued_ = 0;  // Taken or on offer.
  bool offering_ = false;
};

}  // namespace tidemark
