// Declares op::VERB for each row of operations.def.
#pragma once

#include "model/dag_document.h"
#include "model/fleet_views.h"
#include "model/job_views.h"
#include "model/pool.h"
#include "protocol/framing.h"
#include "protocol/requests.h"

namespace tidemark {

// What a caller over HTTP must hold, from the least to the most. The gateway checks it.
enum class Access : std::uint8_t {
  open,    // No token.
  read,    // Any token but an app's or a reporter's, or a session of the dashboard.
  write,   // The main token, or a session.
  report,  // The main token, or the one that is bound to the {app} or {key} in the path.
  socket   // It is not offered over HTTP.
};

// Which users may ask. The Router checks it, for the socket and for sessions alike.
enum class Audience : std::uint8_t {
  anyone,
  owner,   // Anyone, but an ordinary user reaches only their own jobs.
  trusted  // Only root and the daemon's own user.
};

template <typename Request>
concept NamesOwner = std::same_as<decltype(Request::owner), Omittable<uid_t>>;

template <typename Request, typename Reply>
struct Operation {
  static_assert(!share_a_field<Request, Envelope>(),
                "a request travels in one object with its Envelope, whose fields it must not set");

  std::string_view verb;
  Access access;
  Audience audience;
  unsigned status;  // Of a success.
};

// How an operation is offered over HTTP and MCP.
struct Offer {
  std::string_view route;
  std::string_view tool;
  std::string_view tool_sets = "{}";  // The fields of the request that the tool fills in itself.
  unsigned status = 200;
  std::size_t most_body = 0;  // If not 0, the request's `body` is a JSON object of up to this size.
  std::string_view help;
};

namespace op {
#define OPERATION(verb, Request, Reply, access, audience, ...)                               \
  inline constexpr Operation<Request, Reply> verb{#verb, Access::access, Audience::audience, \
                                                  Offer{__VA_ARGS__}.status};                \
  static_assert(NamesOwner<Request> == (Audience::audience == Audience::owner),              \
                "only a request that names an owner can be held to its caller's jobs");      \
  static_assert(Offer{__VA_ARGS__}.route.empty() == (Access::access == Access::socket),      \
                "a route needs a token's right, and the socket has none");
#include "protocol/operations.def"
#undef OPERATION
}  // namespace op

unsigned http_status(ErrorKind kind);
ErrorKind error_kind(unsigned status);

// A reply as it travels.
struct RawReply {
  unsigned status = 200;
  std::string body;

  static RawReply of(const Error& error) {
    return {http_status(error.kind), to_json(Refusal{error.message})};
  }
};

template <typename Reply>
Result<Reply> decode_reply(std::string&& body) {
  if constexpr (std::same_as<Reply, PlainText>)
    return PlainText{std::move(body)};
  else
    return within("the daemon's answer", from_json<Reply>(body));
}

}  // namespace tidemark
