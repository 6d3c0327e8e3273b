#include "gateway/http/routes.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/result.h"
#include "base/text.h"
#include "gateway/mcp/mcp.h"

namespace tidemark {
namespace {

constexpr std::size_t kLargestReport = 512 * 1024;

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/healthz", Right::none, "health"},
    {"GET", "/metrics", Right::none, "metrics"},
    {"GET", "/jobs", Right::read, "jobs", "owner"},
    {"GET", "/jobs/{name}", Right::read, "job", "owner"},
    {"GET", "/jobs/{name}/runs", Right::read, "runs", "owner limit"},
    {"GET", "/jobs/{name}/runs/{run_id}", Right::read, "run", "owner"},
    {"GET", "/jobs/{name}/resources", Right::read, "resources", "owner limit"},
    {"GET", "/jobs/{name}/workers", Right::read, "workers", "owner run resume"},
    {"GET", "/jobs/{name}/logs", Right::read, "logs", "owner run"},
    {"POST", "/jobs/{name}/start", Right::write, "start", "owner"},
    {"POST", "/jobs/{name}/cancel", Right::write, "cancel", "owner"},
    {"POST", "/jobs/{name}/pause", Right::write, "pause", "owner"},
    {"POST", "/jobs/{name}/resume", Right::write, "resume", "owner"},
    {"POST", "/jobs/{name}/silence", Right::write, "silence", "owner for until"},
    {"POST", "/jobs/{name}/unsilence", Right::write, "unsilence", "owner"},
    {"POST", "/jobs/{name}/accept", Right::write, "accept", "owner"},
    {"GET", "/alerts", Right::read, "alerts", "owner job limit"},
    {"POST", "/apps/{app}/sync", Right::write, "bridge_sync", "", kLargestReport},
    {"POST", "/apps/{app}/jobs/{name}/runs/{run_id}/open", Right::write, "bridge_open", "", 4096},
    {"POST", "/apps/{app}/jobs/{name}/runs/{run_id}/close", Right::write, "bridge_close", "",
     kLargestReport},
    {"POST", "/apps/{app}/jobs/{name}/runs/{run_id}/take-back", Right::write, "bridge_take_back",
     "", 4096},
    {"GET", "/dags", Right::read, "dags"},
    {"GET", "/dags/{name}", Right::read, "dag_job"},
    {"GET", "/dags/{name}/runs", Right::read, "dag_runs", "limit"},
    {"GET", "/dags/{name}/runs/{run_key}", Right::read, "dag_run"},
    {"GET", "/dags/{name}/logs", Right::read, "dag_logs", "run"},
    {"POST", "/dags/{name}/start", Right::write, "dag_start"},
    {"POST", "/dags/{name}/cancel", Right::write, "dag_cancel"},
    {"POST", "/dags/{name}/pause", Right::write, "dag_pause"},
    {"POST", "/dags/{name}/resume", Right::write, "dag_resume"},
    {"GET", "/pool", Right::read, "pool"},
    {"GET", "/node", Right::read, "node"},
    {"GET", "/node/history", Right::read, "node_history"},
    {"GET", "/api/pools", Right::read, "batch_pools"},
    {"GET", "/api/pools/{pool}", Right::read, "batch_pool"},
    {"GET", "/api/queues", Right::read, "queues"},
    {"GET", "/api/queues/{queue}", Right::read, "queue"},
    {"GET", "/api/fleet", Right::read, "fleet"},
    {"GET", "/api/host-reports", Right::read, "host_reports"},
    {"GET", "/api/host-reports/{key}", Right::read, "host_report"},
    {"POST", "/api/host-reports/{key}", Right::write, "post_host_report", "", kLargestReport},
    {"GET", "/api/host-reports/{key}/history", Right::read, "host_report_history", "limit"},
    // Not {key}, which would let a reporter erase its history.
    {"POST", "/api/host-reports/{report}/forget", Right::write, "forget_host_report"},
    {"GET", "/openapi.json", Right::read, "openapi"},
    {"POST", "/mcp", Right::read, "mcp"},
});

constexpr std::size_t kLargestQuestion = 896 * 1024;

struct Target {
  std::vector<std::string_view> segments;
  std::vector<std::string_view> parameters;
};

Target parse_target(std::string_view text) {
  const auto mark = std::min(text.find('?'), text.size());
  return {split(text.substr(0, mark), "/"), split(text.substr(mark), "?&")};
}

// Of the routes with that path, the one with that method if there is one.
const Route* find_route(std::string_view method, const Target& target) {
  const auto fits = [](std::string_view pattern, std::string_view segment) {
    return pattern.starts_with('{') || pattern == segment;
  };
  const Route* found = nullptr;
  for (const Route& route : kRoutes)
    if ((found == nullptr || found->method != method) &&
        std::ranges::equal(split(route.path, "/"), target.segments, fits))
      found = &route;
  return found;
}

// The parameters in a route's path, with the segments that stand for them.
std::map<std::string, std::string_view> path_arguments(const Route& route, const Target& target) {
  std::map<std::string, std::string_view> arguments;
  const auto patterns = split(route.path, "/");
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    if (!patterns[i].starts_with('{')) continue;
    std::string name(patterns[i].substr(1, patterns[i].size() - 2));
    if (name == "name") name = "job";
    if (name == "run_id") name = "run";
    arguments[name] = target.segments[i];
  }
  return arguments;
}

std::optional<Subject> subject_of(const Route& route, const Target& target) {
  for (const auto& [name, segment] : path_arguments(route, target))
    if (name == "app" || name == "key") return Subject(name, percent_decoded(segment).value_or(""));
  return std::nullopt;
}

Result<Json> parse_body(const std::string& text) {
  if (!is_modest(text)) return fail("the body is nested too deeply, or has too many keys");
  Json body = Json::parse(text, nullptr, false);
  if (!body.is_object()) return fail("the body is not a JSON object");
  return body;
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
Result<Json> question_for(const Route& route, const Target& target, const std::string& body) {
  Json question{{"ask", route.ask}};
  for (const auto& [name, segment] : path_arguments(route, target))
    question[name] = TRY(parse_argument(name, segment));
  if (route.most_body > 0) {
    question["body"] = TRY(parse_body(body));
    // The core hangs up on a message past its limits.
    if (const std::string sent = dump(question); sent.size() > kLargestQuestion || !is_modest(sent))
      return fail("the body is too complex");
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
                                const Target& target, const Route* route) {
  if (route == nullptr)
    return rules.refusal(request, Right::read)
        .value_or(error_response(404, "there is no such route; see /openapi.json"));
  if (auto refused = rules.refusal(request, route->needs, subject_of(*route, target)))
    return refused;
  if (route->method == request.method) return std::nullopt;
  Response wrong_method = error_response(405, fmt::format("this route takes {}", route->method));
  wrong_method.headers.emplace_back("Allow", route->method);
  return wrong_method;
}

// The answers of the open routes are shared among all who ask, so they are asked in nobody's name.
Ask on_behalf_of(std::optional<uid_t> user, const Route& route, const Ask& ask) {
  if (!user || route.needs == Right::none) return ask;
  return [ask, uid = *user](Json question, Responder reply) {
    question["caller"] = uid;
    ask(std::move(question), std::move(reply));
  };
}

// An MCP tool needs the right of the route that asks the same.
Ask within_rights(const AccessRules& rules, const Request& request, const Ask& ask) {
  return [ask, refused = rules.refusal(request, Right::write)](Json question, Responder reply) {
    if (refused && is_for_writers(question.value("ask", ""))) return reply(*refused);
    ask(std::move(question), std::move(reply));
  };
}

}  // namespace

std::span<const Route> routes() { return kRoutes; }

bool is_for_writers(std::string_view ask) {
  return std::ranges::any_of(kRoutes, [ask](const Route& route) {
    return route.needs == Right::write && route.ask == ask;
  });
}

Screen make_screen(AccessRules rules) {
  return [rules = std::move(rules)](const Request& request) {
    const Target target = parse_target(request.target);
    const Route* route = find_route(request.method, target);
    Screening screening;
    if (route == nullptr || route->most_body == 0) return screening;
    screening.refusal = refusal(rules, request, target, route);
    if (!screening.refusal) screening.most_body = route->most_body;
    return screening;
  };
}

Handler make_api(AccessRules rules, Ask ask, std::string version) {
  return [rules = std::move(rules), ask = std::move(ask), version = std::move(version)](
             const Request& request, const Responder& reply) {
    const Target target = parse_target(request.target);
    const Route* route = find_route(request.method, target);
    if (auto refused = refusal(rules, request, target, route))
      reply(*std::move(refused));
    else if (route->ask == "openapi")
      reply(json_response(std::string(kOpenApi)));
    else if (route->ask == "mcp")
      serve_mcp(
          request,
          within_rights(rules, request, on_behalf_of(rules.ordinary_user(request), *route, ask)),
          version, reply);
    else if (auto question = question_for(*route, target, request.body))
      on_behalf_of(rules.ordinary_user(request), *route, ask)(*std::move(question), reply);
    else
      reply(error_response(400, question.error().message));
  };
}

}  // namespace tidemark
