// The Model Context Protocol over Streamable HTTP: no sessions, no streams, and tools that only
// read.
#pragma once

#include "gateway/http/ask.h"

namespace tidemark {

void serve_mcp(const Request& request, const Ask& ask, std::string_view version,
               const Responder& reply);

}  // namespace tidemark
