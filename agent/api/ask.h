#pragma once

#include "api/http.h"
#include "report/json.h"

namespace tidemark {

// Gets the answer to {"ask": METHOD, ...arguments}. HTTP routes and MCP tools both come to this.
using Ask = std::function<void(Json question, Responder)>;

}  // namespace tidemark
