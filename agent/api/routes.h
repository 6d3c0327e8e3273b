// The API's routes, and the question that each asks. openapi.json describes the same.
#pragma once

#include <span>
#include <string_view>

#include "api/access.h"
#include "api/ask.h"

namespace tidemark {

struct Route {
  std::string_view method;
  std::string_view path;
  Right needs;
  std::string_view ask;
  std::string_view query;  // The parameters that it takes, between spaces.
};

std::span<const Route> routes();
extern const std::string_view kOpenApi;

// The whole API. `ask` answers all but "openapi" and "mcp".
Handler make_api(AccessRules rules, Ask ask, std::string version);

}  // namespace tidemark
