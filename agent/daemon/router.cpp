#include "daemon/router.h"

namespace tidemark {

void Router::dispatch(Caller caller, Message message, const SendReply& reply) const {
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

bool Router::confine_to_caller(const Caller& caller, Omittable<uid_t>& owner) {
  return is_trusted(caller.uid) ||
         std::exchange(owner, caller.uid).value_or(caller.uid) == caller.uid;
}

void Router::disconnected(const Peer& peer) const {
  for (const auto& handler : on_disconnect_) handler(peer);
}

}  // namespace tidemark
