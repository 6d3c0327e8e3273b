// The operations of operations.def that HTTP offers, and the handlers that check a request against
// its route and turn it into a question for the daemon.
#pragma once

#include "gateway/http/access.h"

namespace tidemark {

class Schemas;

// A field of a request that a caller can give.
struct Parameter {
  std::string_view name;  // In the path or the query.
  std::string_view field;
  bool is_in_path = false;
  bool is_number = false;

  [[nodiscard]] unsigned minimum() const { return field == "limit" ? 1 : 0; }
  [[nodiscard]] std::string_view help() const;
  [[nodiscard]] Json schema() const;
};

struct Route : Offer {
  std::string_view verb;
  Access access = Access::socket;
  std::string_view method;
  std::string_view path;
  std::vector<Parameter> parameters;         // Those of the path come first, in its order.
  Json (*reply_schema)(Schemas&) = nullptr;  // Null for plain text.
};

const std::vector<Route>& routes();
std::string openapi_document();

struct Question {
  const Route* route = nullptr;
  RawJson request;
  std::optional<uid_t> caller;  // The ordinary user on whose behalf it is asked.
};

// Gets the answer to a question, for an HTTP route or an MCP tool alike.
using Ask = std::function<void(Question, Responder)>;
using ServeMcp = void (*)(const Request&, const Ask&, const Responder&);

Screen make_screen(AccessRules rules);

// The whole API. `ask` answers every operation but `openapi` and `mcp`.
Handler make_api(AccessRules rules, Ask ask, ServeMcp serve_mcp);

// Serves the dashboard's files and its sign-in, and hands all other requests to `api`.
Handler with_dashboard(AccessRules rules, Handler api);

}  // namespace tidemark
