// The dashboard's files and its sign-in.

#include <algorithm>
#include <array>

#include "gateway/http/routes.h"
#include "ui/web/assets.h"

namespace tidemark {
namespace {

// Trusted Types with no policy make the browser refuse any text as markup or as script.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

struct Asset {
  std::string_view path;
  const char* content_type;
  std::string_view (*text)();
};

constexpr auto kAssets = std::to_array<Asset>({
    {"/", "text/html; charset=utf-8", assets::index_html},
    {"/ui/dashboard.js", "text/javascript; charset=utf-8", assets::dashboard_js},
    {"/ui/dashboard.css", "text/css; charset=utf-8", assets::dashboard_css},
    {"/ui/icon.svg", "image/svg+xml", assets::icon_svg},
});

Response serve_asset(const Asset& asset) {
  return {.body = std::make_shared<const std::string>(asset.text()),
          .content_type = asset.content_type,
          .headers = {{"Content-Security-Policy", kContentPolicy},
                      {"Cross-Origin-Opener-Policy", "same-origin"},
                      {"Cross-Origin-Resource-Policy", "same-origin"}}};
}

Response serve_session(Sessions& sessions, const Request& request) {
  if (request.method == "DELETE") {
    sessions.close(bearer_token(request));
    return json_response("{}");
  }
  if (const auto token = sessions.open(bearer_token(request), request.time))
    return json_response(to_json(Variables{{"token", *token}}));
  return error_response(401, "this link has been used, or has expired");
}

}  // namespace

Handler with_dashboard(AccessRules rules, Handler api) {
  return [rules = std::move(rules), api = std::move(api)](const Request& request, Responder reply) {
    const std::string path = request.target.substr(0, request.target.find('?'));
    const auto* asset = std::ranges::find(kAssets, path, &Asset::path);
    const bool wants_asset = asset != kAssets.end() && request.method == "GET";
    const bool wants_session =
        path == "/session" && (request.method == "POST" || request.method == "DELETE");
    if (!wants_asset && !wants_session)
      api(request, std::move(reply));
    else if (auto refused = rules.refusal(request, Access::open))
      reply(*std::move(refused));
    else
      reply(wants_asset ? serve_asset(*asset) : serve_session(*rules.sessions, request));
  };
}

}  // namespace tidemark
