// MCP's tools, apart from the protocol that carries them.
#include <algorithm>
#include <cmath>

#include "gateway/mcp/mcp.h"

namespace tidemark {
namespace {

// A tool can leave out the run that a path must name, and then gets the newest.
std::vector<Parameter> arguments_of(const Route& route) {
  const Json preset = Json::parse(route.tool_sets);
  std::vector<Parameter> arguments;
  for (const Parameter& parameter : route.parameters)
    if (!preset.contains(parameter.field))
      arguments.push_back(parameter.field == "run" ? Parameter{"run", "run"} : parameter);
  return arguments;
}

Json input_schema(const Route& route) {
  Json schema{{"type", "object"}, {"additionalProperties", false}};
  for (const Parameter& argument : arguments_of(route)) {
    (schema["properties"][argument.name] = argument.schema())["description"] = argument.help();
    if (argument.is_in_path) schema["required"].push_back(argument.name);
  }
  return schema;
}

// To JSON Schema, 2.0 is an integer too.
Result<Json> read_argument(const Parameter& argument, Json value) {
  if (!argument.is_number) {
    if (!value.is_string()) return fail("{} must be a string", argument.name);
    return value;
  }
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < argument.minimum() || number > UINT32_MAX || number != std::trunc(number))
    return fail("{} must be a whole number from {}", argument.name, argument.minimum());
  return Json(static_cast<std::uint32_t>(number));
}

}  // namespace

Json list_tools() {
  Json tools = Json::array();
  for (const Route& route : routes())
    if (!route.tool.empty())
      tools.push_back(
          {{"name", route.tool},
           {"description", route.help},
           {"inputSchema", input_schema(route)},
           {"annotations",
            {{"readOnlyHint", route.access <= Access::read}, {"openWorldHint", false}}}});
  return tools;
}

Result<Question> question_of_tool(const Route& route, const Json& arguments) {
  const std::vector<Parameter> known = arguments_of(route);
  Json request = Json::parse(route.tool_sets);
  for (const auto& [name, value] : arguments.items()) {
    const auto argument = std::ranges::find(known, name, &Parameter::name);
    if (argument == known.end()) return fail("there is no argument '{}'", name);
    request[argument->field] = TRY(read_argument(*argument, value));
  }
  for (const Parameter& argument : known)
    if (argument.is_in_path && !request.contains(argument.field))
      return fail("the argument '{}' is missing", argument.name);
  return Question{&route, {dump(request)}};
}

}  // namespace tidemark
