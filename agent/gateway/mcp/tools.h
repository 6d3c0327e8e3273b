// What MCP offers, apart from the protocol that carries it.
#pragma once

#include <optional>
#include <string_view>

#include "base/result.h"
#include "model/json.h"

namespace tidemark {

// Each tool with its description and the schema of its arguments.
Json list_tools();

// What a call asks of the daemon, or why its arguments will not do. Empty if there is no such tool.
std::optional<Result<Json>> question_of_tool(const Json& name, const Json& arguments);

}  // namespace tidemark
