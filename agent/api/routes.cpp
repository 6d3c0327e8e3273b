#include "api/routes.h"

#include <algorithm>
#include <array>

#include "api/mcp.h"
#include "base/result.h"
#include "base/text.h"

namespace tidemark {
namespace {

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/healthz", Right::none, "health"},
    {"GET", "/metrics", Right::none, "metrics"},
    {"GET", "/jobs", Right::read, "jobs", "owner"},
    {"GET", "/jobs/{name}", Right::read, "job", "owner"},
    {"GET", "/jobs/{name}/runs", Right::read, "runs", "owner limit"},
    {"GET", "/jobs/{name}/runs/{run_id}", Right::read, "run", "owner"},
    {"GET", "/jobs/{name}/resources", Right::read, "resources", "owner limit"},
    {"GET", "/jobs/{name}/logs", Right::read, "logs", "owner run"},
    {"POST", "/jobs/{name}/start", Right::write, "start", "owner"},
    {"POST", "/jobs/{name}/cancel", Right::write, "cancel", "owner"},
    {"POST", "/jobs/{name}/pause", Right::write, "pause", "owner"},
    {"POST", "/jobs/{name}/resume", Right::write, "resume", "owner"},
    {"GET", "/node", Right::read, "node"},
    {"GET", "/node/history", Right::read, "node_history"},
    {"GET", "/openapi.json", Right::read, "openapi"},
    {"POST", "/mcp", Right::read, "mcp"},
});

struct Target {
  std::vector<std::string_view> segments;
  std::vector<std::string_view> parameters;
};

Target parse_target(std::string_view text) {
  const auto mark = std::min(text.find('?'), text.size());
  return {split(text.substr(0, mark), "/"), split(text.substr(mark), "?&")};
}

const Route* find_route(const Target& target) {
  const auto fits = [](std::string_view pattern, std::string_view segment) {
    return pattern.starts_with('{') || pattern == segment;
  };
  const auto* route = std::ranges::find_if(kRoutes, [&](const Route& candidate) {
    return std::ranges::equal(split(candidate.path, "/"), target.segments, fits);
  });
  return route != kRoutes.end() ? route : nullptr;
}

Result<Json> parse_argument(std::string_view name, std::string_view encoded) {
  const auto text = percent_decoded(encoded);
  if (!text) return fail("{} has a broken % escape", name);
  if (name != "owner" && name != "limit") return Json(*text);
  const auto number = to_number<std::uint32_t>(*text);
  if (name == "owner" && !number) return fail("owner must be a numeric user id");
  if (name == "limit" && number.value_or(0) == 0) return fail("limit must be a positive number");
  return Json(*number);
}

// An unknown parameter is an error: a misspelt `owner` would otherwise start someone else's job.
Result<Json> question_for(const Route& route, const Target& target) {
  Json question{{"ask", route.ask}};
  const auto patterns = split(route.path, "/");
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    if (!patterns[i].starts_with('{')) continue;
    const char* name = patterns[i] == "{name}" ? "job" : "run";
    question[name] = TRY(parse_argument(name, target.segments[i]));
  }
  if (route.query.empty()) return question;
  for (const std::string_view parameter : target.parameters) {
    const std::string name(parameter.substr(0, parameter.find('=')));
    if (std::ranges::count(split(route.query), name) == 0)
      return fail("there is no parameter '{}'; this route takes: {}", name, route.query);
    const auto value = parameter.substr(std::min(name.size() + 1, parameter.size()));
    question[name] = TRY(parse_argument(name, value));
  }
  return question;
}

std::optional<Response> refusal(const AccessRules& rules, const Request& request,
                                const Route* route) {
  if (auto refused = rules.refusal(request, route != nullptr ? route->needs : Right::read))
    return refused;
  if (route == nullptr) return error_response(404, "there is no such route; see /openapi.json");
  if (route->method == request.method) return std::nullopt;
  Response wrong_method = error_response(405, fmt::format("this route takes {}", route->method));
  wrong_method.headers.emplace_back("Allow", route->method);
  return wrong_method;
}

}  // namespace

std::span<const Route> routes() { return kRoutes; }

Handler make_api(AccessRules rules, Ask ask, std::string version) {
  return [rules = std::move(rules), ask = std::move(ask), version = std::move(version)](
             const Request& request, const Reply& reply) {
    const Target target = parse_target(request.target);
    const Route* route = find_route(target);
    if (auto refused = refusal(rules, request, route))
      reply(*std::move(refused));
    else if (route->ask == "openapi")
      reply(json_response(std::string(kOpenApi)));
    else if (route->ask == "mcp")
      serve_mcp(request, ask, version, reply);
    else if (auto question = question_for(*route, target))
      ask(*std::move(question), reply);
    else
      reply(error_response(400, question.error().message));
  };
}

}  // namespace tidemark
