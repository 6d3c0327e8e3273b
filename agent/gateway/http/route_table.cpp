// The table of routes, made from operations.def, and its OpenAPI document.
#include "gateway/http/routes.h"
#include "gateway/http/schema.h"

namespace tidemark {

template <>
inline constexpr auto kNeverNull<Run> = std::to_array<std::string_view>({"outcome", "started_at"});
template <>
inline constexpr auto kNeverNull<NodeSnapshot> =
    std::to_array<std::string_view>({"host", "cpu", "memory"});

namespace {

struct ParameterHelp {
  std::string_view name;
  std::string_view help;
};

constexpr auto kParameterHelp = std::to_array<ParameterHelp>({
    {"app", "An app that reports its scheduler's jobs"},
    {"for", "A duration, such as 2h"},
    {"job", "Only this job's"},
    {"key", "The key of a host's reports"},
    {"limit", "How many of the newest to give"},
    {"name", "The job's name"},
    {"owner", "The id of the job's user; by default the daemon's"},
    {"pool", "A batch pool's name"},
    {"queue", "A queue's name"},
    {"report", "The key of a host's reports"},
    {"resume", "1 to go on reading once the view has paused"},
    {"run", "A run's id; by default the newest, running or not"},
    {"run_id", "The run's id"},
    {"run_key", "The run's id, or latest"},
    {"until", "A time in ISO 8601"},
});

std::string_view field_of_placeholder(std::string_view name) {
  if (name == "name") return "job";
  if (name == "run_id" || name == "run_key") return "run";
  return name == "report" ? "key" : name;
}

// `fields` are those of the request. The ones that the path lacks go into the query.
Route make_route(Route route, const std::vector<Parameter>& fields) {
  const auto words = split(route.route);
  route.method = words.at(0);
  route.path = words.at(1);
  for (const std::string_view segment : split(route.path, "/")) {
    if (!segment.starts_with('{')) continue;
    const std::string_view name = segment.substr(1, segment.size() - 2);
    route.parameters.push_back({name, field_of_placeholder(name), true});
  }
  for (const Parameter& given : fields)
    if (given.field != "body" &&
        std::ranges::count(route.parameters, given.field, &Parameter::field) == 0)
      route.parameters.push_back(given);
  return route;
}

template <typename Field>
constexpr bool kIsWholeNumber = std::integral<Field> && !std::same_as<Field, bool>;
template <typename Field>
constexpr bool kIsWholeNumber<Omittable<Field>> = kIsWholeNumber<Field>;

template <typename Request, typename Reply>
Route route_of(const Operation<Request, Reply>& operation, const Offer& offer) {
  Route route{offer, operation.verb, operation.access};
  if constexpr (!std::same_as<Reply, PlainText>)
    route.reply_schema = [](Schemas& schemas) { return schemas.of<Reply>(); };
  std::vector<Parameter> fields;
  const Request example{};
  for_each_field(example, [&]<typename Field>(std::string_view name, const Field&) {
    static_assert(!std::is_constructible_v<Field, int> || kIsWholeNumber<Field>,
                  "a parameter is text or a whole number");
    fields.push_back({name, name, false, kIsWholeNumber<Field>});
  });
  return make_route(std::move(route), fields);
}

template <const auto& operation>
void add_route(std::vector<Route>& table, const Offer& offer) {
  if constexpr (operation.access != Access::socket) table.push_back(route_of(operation, offer));
}

// NOLINTNEXTLINE(readability-function-size): it has one statement for each operation.
std::vector<Route> make_routes() {
  std::vector<Route> table;
#define OPERATION(verb, Request, Reply, access, audience, ...) \
  add_route<op::verb>(table, {__VA_ARGS__});
#include "protocol/operations.def"
#undef OPERATION
  return table;
}

Json content(const char* media_type, Json schema) {
  return {{media_type, {{"schema", std::move(schema)}}}};
}

Json describe(const Route& route, Schemas& schemas) {
  Json described{{"operationId", route.verb}, {"summary", route.help}};
  if (route.access == Access::open) described["security"] = Json::array();
  for (const Parameter& parameter : route.parameters)
    described["parameters"].push_back({{"name", parameter.name},
                                       {"in", parameter.is_in_path ? "path" : "query"},
                                       {"required", parameter.is_in_path},
                                       {"description", parameter.help()},
                                       {"schema", parameter.schema()}});
  if (route.most_body > 0 || route.verb == op::mcp.verb)
    described["requestBody"] = {{"required", true},
                                {"content", content("application/json", {{"type", "object"}})}};
  described["responses"][std::to_string(route.status)] = {
      {"description", "OK"},
      {"content", route.reply_schema != nullptr
                      ? content("application/json", route.reply_schema(schemas))
                      : content("text/plain", schemas.of<std::string>())}};
  described["responses"]["default"] = {
      {"description", "What went wrong, in one line"},
      {"content", content("application/json", schemas.of<Refusal>())}};
  return described;
}

}  // namespace

std::string_view Parameter::help() const {
  const auto* known = std::ranges::find(kParameterHelp, name, &ParameterHelp::name);
  return known != kParameterHelp.end() ? known->help : name;
}

Json Parameter::schema() const {
  return is_number ? Json{{"type", "integer"}, {"minimum", minimum()}} : Json{{"type", "string"}};
}

const std::vector<Route>& routes() {
  static const std::vector<Route> kRoutes = make_routes();
  return kRoutes;
}

std::string openapi_document() {
  Schemas schemas;
  Json paths;
  for (const Route& route : routes())
    paths[route.path][route.method == "GET" ? "get" : "post"] = describe(route, schemas);
  return dump({{"openapi", "3.1.0"},
               {"info",
                {{"title", "Tidemark"},
                 {"version", "1"},
                 {"description",
                  "Jobs, their runs and what they used. What is unknown is null, never 0."}}},
               {"security", Json::array({{{"token", Json::array()}}})},
               {"paths", std::move(paths)},
               {"components",
                {{"schemas", schemas.named()},
                 {"securitySchemes", {{"token", {{"type", "http"}, {"scheme", "bearer"}}}}}}}});
}

}  // namespace tidemark
