// The Model Context Protocol over Streamable HTTP, with no sessions and no streams. Its tools are
// the operations that name one in operations.def.
#pragma once

#include "gateway/http/routes.h"

namespace tidemark {

void serve_mcp(const Request& request, const Ask& ask, const Responder& reply);

}  // namespace tidemark
