#pragma once

#include "gateway/http/http.h"
#include "model/json.h"

namespace tidemark {

// Gets the answer to {"ask": METHOD, ...arguments}. HTTP routes and MCP tools both come to this.
using Ask = std::function<void(Json question, Responder)>;

}  // namespace tidemark
