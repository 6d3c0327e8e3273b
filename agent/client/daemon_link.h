#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/channel.h"

namespace tidemark {

// A client's connection to the daemon. docs/daemon.md lists what can be asked.
// Once the daemon has died or kept it waiting too long, every call fails at once.
class DaemonLink {
 public:
  // Only to a daemon of root's or of our own: another user's is told nothing.
  static Result<DaemonLink> open(const std::string& socket);

  // Gives the body of the reply. A refusal is an error whose code is the reply's HTTP status.
  // `meanwhile` is called while the daemon works on it.
  Result<std::string> ask(Json request, Seconds patience,
                          const std::function<void()>& meanwhile = {});
  Result<Json> ask_json(Json request, Seconds patience,
                        const std::function<void()>& meanwhile = {});
  std::vector<Fd> take_descriptors() { return channel_.take_descriptors(); }

  // Needs no reply, and never waits. While the daemon is not reading, it is dropped.
  bool tell(Json message);
  [[nodiscard]] bool is_sending() const { return !lost_ && channel_.has_unsent(); }

  // Takes in what the daemon sent unasked, which is only ever meant to wake us.
  bool was_woken();
  [[nodiscard]] int fd() const { return lost_ ? -1 : channel_.fd(); }
  [[nodiscard]] const std::optional<Error>& lost() const { return lost_; }

 private:
  explicit DaemonLink(Fd socket) : channel_(std::move(socket), Channel::Trust::full) {}
  Result<Message> await_reply(Instant deadline);

  Channel channel_;
  std::optional<Error> lost_;
  bool woken_ = false;
};

}  // namespace tidemark
