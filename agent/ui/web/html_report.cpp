#include "ui/web/html_report.h"

#include <fmt/core.h>

#include "base/identity.h"
#include "ui/web/assets.h"

namespace tidemark {
namespace {

constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tidemark report</title>
<body>
<noscript>This report needs JavaScript. Its figures are also in its source, as JSON.</noscript>
<script id="record" type="application/json" data-kind="{kind}">{record}</script>
<style nonce="{nonce}">{style}</style>
<script nonce="{nonce}">{script}</script>
)";

// Only a '<' can end a script element, and in JSON it can only be within a string.
std::string escaped_for_script(std::string_view json) {
  std::string text;
  text.reserve(json.size());
  for (auto at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    text.append(json.substr(0, at)).append("\\u003c");
    json.remove_prefix(at + 1);
  }
  text += json;
  return text;
}

}  // namespace

std::string format_html(HtmlReport kind, std::string_view json) {
  return fmt::format(kPage, fmt::arg("nonce", random_token()),
                     fmt::arg("kind", kind == HtmlReport::dag ? "dag" : "run"),
                     fmt::arg("record", escaped_for_script(json)),
                     fmt::arg("style", assets::report_css()),
                     fmt::arg("script", assets::report_js()));
}

}  // namespace tidemark
