#pragma once

#include <optional>
#include <string>

#include "protocol/channel.h"
#include "protocol/operations.h"

namespace tidemark {

// $TIDEMARK_SOCKET, or the default.
std::string daemon_socket();

// A client's connection to the daemon. operations.def lists what can be asked.
// Once the daemon has died or kept it waiting too long, every call fails at once.
class DaemonLink {
 public:
  // Refuses a daemon that runs as anyone but root or this user.
  static Result<DaemonLink> open(const std::string& socket);

  // An error of the kind `failed` means that the daemon gave no answer.
  template <typename Request, typename Reply>
  Result<Reply> ask(const Operation<Request, Reply>& operation,
                    const std::type_identity_t<Request>& request, Seconds patience) {
    send_question(operation, request, patience);
    return decode_reply<Reply>(TRY(take_reply()));
  }
  std::vector<Fd> take_descriptors() { return channel_.take_descriptors(); }

  // The steps of ask(), for a caller with other things to do. One question is open at a time.
  template <typename Request, typename Reply>
  void send_question(const Operation<Request, Reply>& operation,
                     const std::type_identity_t<Request>& request, Seconds patience,
                     std::string body = {}) {
    send_question(Frame::of({.ask = std::string(operation.verb)}, request, std::move(body)),
                  patience);
  }
  void send_question(Frame question, Seconds patience);
  // Waits for the reply up to `until`. True if take_reply() would now return at once.
  bool await_reply(Instant until);
  // Gives the body of the reply.
  Result<std::string> take_reply();
  // When the open question will have been waited for too long.
  [[nodiscard]] Instant reply_deadline() const { return deadline_; }

  // Sends a message that has no reply. It never waits: false if the message had to be dropped.
  template <typename Request>
  bool tell(const Operation<Request, NoReply>& operation,
            const std::type_identity_t<Request>& request, std::string body = {}) {
    return tell(Frame::of({.tell = std::string(operation.verb)}, request, std::move(body)));
  }
  bool tell(Frame message);
  [[nodiscard]] bool is_sending() const { return !lost_ && channel_.has_unsent(); }

  // Reads what has arrived. True if the daemon sent a wake-up since the last call.
  bool was_woken();
  // Whether a wake-up was read together with a reply, so that polling fd() would miss it.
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
