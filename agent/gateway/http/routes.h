// Checks an HTTP request against its route, and turns it into a question for the daemon.
#pragma once

#include "gateway/http/access.h"
#include "gateway/http/route_table.h"

namespace tidemark {

struct Question {
  const Route* route = nullptr;
  RawJson request;
  std::optional<uid_t> caller;  // The ordinary user on whose behalf it is asked.
};

// Gets the answer. HTTP routes and MCP tools both come to this.
using Ask = std::function<void(Question, Responder)>;
using ServeMcp = void (*)(const Request&, const Ask&, const Responder&);

Screen make_screen(AccessRules rules);

// The whole API. `ask` answers every operation but `openapi` and `mcp`.
Handler make_api(AccessRules rules, Ask ask, ServeMcp serve_mcp);

}  // namespace tidemark
