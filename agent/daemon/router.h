// Takes each request to the handler of its operation, once its caller has the operation's right.
#pragma once

#include "daemon/peer.h"

namespace tidemark {

// Root and the daemon's own user see everything, and no quota binds them.
inline bool is_trusted(uid_t uid) { return uid == 0 || uid == geteuid(); }

// The sender of a request. Over HTTP it has no pid or peer, and the session's or the daemon's uid.
struct Caller {
  uid_t uid = 0;
  pid_t pid = 0;
  Peer* peer = nullptr;
  std::string body;  // Of the message.
};

// Answers one request. Call it once, on the loop.
template <typename Reply>
class Respond {
 public:
  Respond() = default;  // The answer goes nowhere.
  Respond(SendReply send, unsigned status) : send_(std::move(send)), status_(status) {}

  void operator()(Result<Reply> answer) const { send(encode(std::move(answer))); }

  // A call is encode() and then send(). Any thread may encode, so that a large reply does not hold
  // up the loop. `answer` may also be of another type with the same JSON form.
  template <typename Answer>
  [[nodiscard]] RawReply encode(Result<Answer> answer) const {
    if (!answer) return RawReply::of(answer.error());
    if constexpr (std::same_as<Answer, PlainText> || std::derived_from<Answer, RawJson>)
      return {status_, std::move(answer->text)};
    else
      return {status_, to_json(*answer)};
  }
  void send(RawReply reply) const {
    if (send_) send_(std::move(reply));
  }

 private:
  SendReply send_;
  unsigned status_ = 200;
};

class Router {
 public:
  // The handler takes a Caller and the request. It returns a Result of the reply, or nothing if the
  // operation has none, or else it takes a Respond as well and answers later.
  template <typename Request, typename Reply, typename Handler>
  void on(const Operation<Request, Reply>& operation, Handler handler);

  void dispatch(Caller caller, Message message, const SendReply& reply) const;

  // Calls `handler` whenever a client of the socket disconnects.
  void on_disconnect(std::function<void(const Peer&)> handler) {
    on_disconnect_.push_back(std::move(handler));
  }
  void disconnected(const Peer& peer) const {
    for (const auto& handler : on_disconnect_) handler(peer);
  }

 private:
  struct Entry {
    Access access;
    Audience audience;
    bool has_reply;
    std::function<void(Caller&, const JsonDocument&, const SendReply&)> handle;
  };

  // Holds an ordinary user to their own jobs. Says whether the request named no other owner.
  static bool confine_to_caller(const Caller& caller, Omittable<uid_t>& owner) {
    return is_trusted(caller.uid) ||
           std::exchange(owner, caller.uid).value_or(caller.uid) == caller.uid;
  }

  std::map<std::string_view, Entry> entries_;
  std::vector<std::function<void(const Peer&)>> on_disconnect_;
};

template <typename Request, typename Reply, typename Handler>
void Router::on(const Operation<Request, Reply>& operation, Handler handler) {
  const auto handle = [operation, handler](Caller& caller, const JsonDocument& content,
                                           const SendReply& send) {
    auto request = content.as<Request>();
    if (!request) return send(RawReply::of(request.error()));
    const Respond<Reply> respond(send, operation.status);
    // Another user's jobs do not exist, and their lists are empty.
    if constexpr (std::derived_from<Request, JobQuery>) {
      if (!confine_to_caller(caller, request->owner))
        return send(RawReply::of(no_such("job", request->job).value()));
    } else if constexpr (NamesOwner<Request>) {
      if (!confine_to_caller(caller, request->owner)) return respond(Reply());
    }
    if constexpr (std::same_as<Reply, NoReply>)
      handler(caller, *std::move(request));
    else if constexpr (std::invocable<Handler, Caller&, Request>)
      respond(handler(caller, *std::move(request)));
    else
      handler(caller, *std::move(request), respond);
  };
  entries_[operation.verb] = {operation.access, operation.audience, !std::same_as<Reply, NoReply>,
                              handle};
}

inline void Router::dispatch(Caller caller, Message message, const SendReply& reply) const {
  const auto found = entries_.find(message.ask.value_or(message.tell.value_or("")));
  const Entry* entry = found != entries_.end() ? &found->second : nullptr;
  if (entry == nullptr || entry->has_reply != message.ask.has_value() ||
      (entry->access == Access::socket && caller.peer == nullptr))
    return reply(RawReply::of({"the daemon does not know that question", 0, ErrorKind::invalid}));
  if (entry->audience == Audience::trusted && !is_trusted(caller.uid))
    return reply(
        RawReply::of({"only root and the daemon's user may ask that", 0, ErrorKind::forbidden}));
  caller.body = std::move(message.body);
  entry->handle(caller, message.content, reply);
}

}  // namespace tidemark
