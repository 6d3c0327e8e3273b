#pragma once

#include <functional>
#include <optional>
#include <string>

#include "protocol/channel.h"

namespace tidemark {

// A client's connection to the daemon. docs/daemon.md lists what can be asked.
// Once the daemon has died or kept it waiting too long, every call fails at once.
class DaemonLink {
 public:
  // Only to a daemon of root's or of our own: another user's is told nothing.
  static Result<DaemonLink> open(const std::string& socket);

  // Gives the body of the reply. A refusal is an error whose code is the reply's HTTP status.
  Result<std::string> ask(Json request, Seconds patience);
  Result<Json> ask_json(Json request, Seconds patience);
  std::vector<Fd> take_descriptors() { return channel_.take_descriptors(); }

  // The steps of ask(), for a caller with other things to do. One question is open at a time.
  void send_question(Json request, Seconds patience, std::string body = {});
  // Waits until then at most, and says whether take_reply() would now return at once.
  bool await_reply(Instant until);
  Result<std::string> take_reply();
  // When the open question will have been waited for too long.
  [[nodiscard]] Instant reply_deadline() const { return deadline_; }

  // Needs no reply, and never waits. While the daemon is not reading, it is dropped.
  bool tell(Json message, std::string body = {});
  [[nodiscard]] bool is_sending() const { return !lost_ && channel_.has_unsent(); }

  // Takes in what the daemon sent unasked, which is only ever meant to wake us.
  bool was_woken();
  // Whether a wake was read together with a reply. The descriptor will not tell of that one.
  [[nodiscard]] bool holds_wake() const { return woken_; }
  [[nodiscard]] int fd() const { return lost_ ? -1 : channel_.fd(); }
  [[nodiscard]] const std::optional<Error>& lost() const { return lost_; }

 private:
  explicit DaemonLink(Fd socket) : channel_(std::move(socket), Channel::Trust::full) {}
  Status exchange();

  Channel channel_;
  std::optional<Message> reply_;
  Instant deadline_ = Instant::max();
  std::optional<Error> lost_;
  bool woken_ = false;
};

}  // namespace tidemark
