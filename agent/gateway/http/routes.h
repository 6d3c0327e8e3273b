// The API's routes, and the question that each asks. openapi.json describes the same.
#pragma once

#include <span>
#include <string_view>

#include "gateway/http/access.h"
#include "gateway/http/ask.h"

namespace tidemark {

// In a path, {name} goes into the question as "job", {run_id} as "run", and others by their own
// names. {app} and {key} bind tokens.
struct Route {
  std::string_view method;
  std::string_view path;
  Right needs;
  std::string_view ask;
  std::string_view query;     // The parameters that it takes, between spaces.
  std::size_t most_body = 0;  // If not 0, it takes a JSON object of up to so many bytes.
};

std::span<const Route> routes();
// Whether the route that asks this needs the right to write.
bool is_for_writers(std::string_view ask);
extern const std::string_view kOpenApi;

Screen make_screen(AccessRules rules);

// The whole API. `ask` answers all but "openapi" and "mcp".
Handler make_api(AccessRules rules, Ask ask, std::string version);

}  // namespace tidemark
