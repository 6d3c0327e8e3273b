// How the subcommands that ask the daemon print its replies.
#pragma once

#include <unistd.h>

#include <string>

#include "protocol/daemon_link.h"
#include "ui/cli/output.h"

namespace tidemark {

// Gives the body of the reply.
template <typename Request, typename Reply>
Result<std::string> ask_daemon(const Operation<Request, Reply>& operation,
                               const std::type_identity_t<Request>& request) {
  DaemonLink link = TRY(DaemonLink::open(daemon_socket()));
  link.send_question(operation, request, Seconds(30));
  return link.take_reply();
}

// Prints the reply as it came, or else the text that `show(reply)` or `show(reply, style)` gives.
template <typename Request, typename Reply, typename Show>
Result<int> print_reply(const Operation<Request, Reply>& operation,
                        const std::type_identity_t<Request>& request, bool as_json,
                        const Show& show) {
  std::string body = TRY(ask_daemon(operation, request));
  Destination output = TRY(Destination::open({}, STDOUT_FILENO));
  if (as_json) return output.write(body + '\n').map([] { return 0; });
  const Reply reply = TRY(decode_reply<Reply>(std::move(body)));
  if constexpr (std::invocable<Show, const Reply&>)
    TRY(output.write(show(reply)));
  else
    TRY(output.write(show(reply, output.style())));
  return 0;
}

}  // namespace tidemark
