#include "gateway/http/routes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.h"

namespace tidemark {
namespace {

// These keep a question within the core's limits, past which it hangs up.
constexpr std::size_t kLargestQuestion = 896 * kKiB;
constexpr std::size_t kDeepestBody = 16;

// Gives nothing for a broken escape.
std::optional<std::string> percent_decoded(std::string_view text) {
  std::string decoded;
  for (auto at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
      return std::nullopt;
    decoded.append(text.substr(0, at)).push_back(static_cast<char>(byte));
    text.remove_prefix(at + 3);
  }
  return decoded.append(text);
}

struct Target {
  std::vector<std::string_view> segments;
  std::vector<std::string_view> parameters;
};

Target parse_target(std::string_view text) {
  const auto mark = std::min(text.find('?'), text.size());
  return {split(text.substr(0, mark), "/"), split(text.substr(mark), "?&")};
}

// Finds a route with the target's path, and prefers the one that has that method.
const Route* find_route(std::string_view method, const Target& target) {
  const auto fits = [](std::string_view pattern, std::string_view segment) {
    return pattern.starts_with('{') || pattern == segment;
  };
  const Route* found = nullptr;
  for (const Route& route : routes())
    if ((found == nullptr || found->method != method) &&
        std::ranges::equal(split(route.path, "/"), target.segments, fits))
      found = &route;
  return found;
}

// The parameters in a route's path, each with the segment that stands for it.
auto path_arguments(const Route& route, const Target& target) {
  std::vector<std::pair<Parameter, std::string_view>> arguments;
  const auto patterns = split(route.path, "/");
  for (std::size_t i = 0; i < patterns.size(); ++i)
    if (patterns[i].starts_with('{'))
      arguments.emplace_back(route.parameters[arguments.size()], target.segments[i]);
  return arguments;
}

std::optional<Subject> subject_of(const Route& route, const Target& target) {
  for (const auto& [parameter, segment] : path_arguments(route, target))
    if (parameter.name == "app" || parameter.name == "key")
      return Subject(parameter.name, percent_decoded(segment).value_or(""));
  return std::nullopt;
}

Result<Json> parse_body(const std::string& text) {
  if (is_nested_deeper(text, kDeepestBody)) return fail("the body is nested too deeply");
  Result<Json> body = parse_json(text);
  if (!body || !body->is_object()) return fail("the body is not a JSON object");
  return body;
}

Result<Json> parse_argument(const Parameter& parameter, std::string_view encoded) {
  const auto text = percent_decoded(encoded);
  if (!text) return fail("{} has a broken % escape", parameter.field);
  if (!parameter.is_number) return Json(*text);
  const auto number = to_number<std::uint32_t>(*text);
  if (number && *number >= parameter.minimum()) return Json(*number);
  if (parameter.name == "owner") return fail("owner must be a numeric user id");
  return fail("{} must be a {} number", parameter.name,
              parameter.minimum() > 0 ? "positive" : "whole");
}

// An unknown parameter is an error: a misspelt `owner` would otherwise start someone else's job.
Status add_query(Json& request, const Route& route, const Target& target) {
  auto allowed = route.parameters | std::views::filter(std::not_fn(&Parameter::is_in_path));
  if (allowed.empty()) return {};
  for (const std::string_view given : target.parameters) {
    const std::string_view name = given.substr(0, given.find('='));
    const auto parameter = std::ranges::find(allowed, name, &Parameter::name);
    if (parameter == allowed.end()) {
      std::vector<std::string_view> names;
      for (const Parameter& known : allowed) names.push_back(known.name);
      return fail("there is no parameter '{}'; this route takes: {}", name, fmt::join(names, " "));
    }
    request[name] =
        TRY(parse_argument(*parameter, given.substr(std::min(name.size() + 1, given.size()))));
  }
  return {};
}

Result<Question> question_for(const Route& route, const Target& target, const std::string& body) {
  Json request = Json::object();
  for (const auto& [parameter, segment] : path_arguments(route, target))
    request[parameter.field] = TRY(parse_argument(parameter, segment));
  if (route.most_body > 0) request["body"] = TRY(parse_body(body));
  TRY(add_query(request, route, target));
  // As ASCII, a body that is within its limit could grow threefold.
  Question question{&route, {dump(request, Charset::utf8)}};
  if (question.request.text.size() > kLargestQuestion) return fail("the body is too complex");
  return question;
}

std::optional<Response> refusal(const AccessRules& rules, const Request& request,
                                const Target& target, const Route* route) {
  if (route == nullptr)
    return rules.refusal(request, Access::read)
        .value_or(error_response(404, "there is no such route; see /openapi.json"));
  if (auto refused = rules.refusal(request, route->access, subject_of(*route, target)))
    return refused;
  if (route->method == request.method) return std::nullopt;
  Response wrong_method = error_response(405, fmt::format("this route takes {}", route->method));
  wrong_method.headers.emplace_back("Allow", route->method);
  return wrong_method;
}

// The answers of the open routes are shared among all who ask, so they are asked in nobody's name.
Ask on_behalf_of(std::optional<uid_t> user, const Ask& ask) {
  return [ask, user](Question question, Responder reply) {
    if (question.route->access != Access::open) question.caller = user;
    ask(std::move(question), std::move(reply));
  };
}

// An MCP tool needs the same right as its route.
Ask within_rights(const AccessRules& rules, const Request& request, const Ask& ask) {
  return
      [ask, refused = rules.refusal(request, Access::write)](Question question, Responder reply) {
        if (refused && question.route->access > Access::read) return reply(*refused);
        ask(std::move(question), std::move(reply));
      };
}

}  // namespace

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

Handler make_api(AccessRules rules, Ask ask, ServeMcp serve_mcp) {
  return [rules = std::move(rules), ask = std::move(ask), serve_mcp](const Request& request,
                                                                     const Responder& reply) {
    const Target target = parse_target(request.target);
    const Route* route = find_route(request.method, target);
    if (auto refused = refusal(rules, request, target, route)) return reply(*std::move(refused));
    const Ask ask_as_caller = on_behalf_of(rules.ordinary_user(request), ask);
    if (route->verb == op::openapi.verb)
      reply(json_response(openapi_document()));
    else if (route->verb == op::mcp.verb)
      serve_mcp(request, within_rights(rules, request, ask_as_caller), reply);
    else if (auto question = question_for(*route, target, request.body))
      ask_as_caller(*std::move(question), reply);
    else
      reply(error_response(400, question.error().message));
  };
}

}  // namespace tidemark
