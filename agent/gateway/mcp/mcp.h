// The Model Context Protocol over Streamable HTTP, with no sessions and no streams. Its tools are
// the operations that name one in operations.def.
#pragma once

#include "gateway/http/routes.h"

namespace tidemark {

void serve_mcp(const Request& request, const Ask& ask, const Responder& reply);

// Each tool with its description and the schema of its arguments.
Json list_tools();
// What a call of the route's tool asks of the daemon, or why its arguments will not do.
Result<Question> question_of_tool(const Route& route, const Json& arguments);

}  // namespace tidemark
