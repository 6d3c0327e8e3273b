#include "gateway/notify/message.h"

#include <algorithm>
#include <kainjow/mustache.hpp>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

namespace mustache = kainjow::mustache;

std::string form_escaped(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    if (std::isalnum(byte) != 0 || byte == '-' || byte == '.' || byte == '_')
      encoded += static_cast<char>(byte);
    else
      encoded += fmt::format("%{:02X}", byte);
  }
  return encoded;
}

// XML has no way to write most control characters.
std::string markup_escaped(std::string text) {
  const auto is_forbidden = [](unsigned char byte) {
    return byte < ' ' && kWhitespace.find(static_cast<char>(byte)) == std::string_view::npos;
  };
  std::ranges::replace_if(text, is_forbidden, '?');
  return mustache::html_escape(text);
}

mustache::data template_value(const Json& value, Escaping escaping) {
  if (value.is_null() || value == false) return {false};
  const std::string text = value.is_string() ? value.get<std::string>() : dump(value);
  return text.empty() ? mustache::data(false) : mustache::data(escaped(text, escaping));
}

// The library prints nothing for false, which would break `"ok": {{success}}`.
std::string with_success_spelled(std::string source, bool success) {
  for (const std::string_view tag : {"{{{success}}}", "{{success}}", "{{ success }}"})
    for (auto at = source.find(tag); at != std::string::npos; at = source.find(tag, at))
      source.replace(at, tag.size(), success ? "true" : "false");
  return source;
}

// The library would take {{>stdout}} to mean that the output is a template.
class WithoutPartials : public mustache::context<std::string> {
 public:
  [[nodiscard]] const mustache::data* get_partial(const std::string& /*name*/) const override {
    return nullptr;
  }
};

}  // namespace

RawJson ReportVariables::json() const {
  return {alert ? merged_json(*this, *alert) : to_json(*this)};
}

ReportVariables report_variables(const Report& report, std::string_view host) {
  ReportVariables variables{.name = report.job,
                            .event = report.event,
                            .host = std::string(host),
                            .stdout_ = report.stdout_,
                            .stderr_ = report.stderr_,
                            .alert = report.alert};
  if (!report.run) return variables;
  const ReportedRun& run = *report.run;
  variables.run_id = run.run_id;
  variables.success = run.outcome == Outcome::success;
  variables.outcome = run.outcome;
  variables.exit_code = run.exit_code;
  variables.fail_reason = run.fail_reason();
  if (!run.command.empty()) variables.command = join(run.command);
  variables.duration = run.duration;
  variables.cpu_seconds = run.used(&Resources::cpu_total_seconds);
  variables.cpu_user_seconds = run.used(&Resources::cpu_user_seconds);
  variables.cpu_system_seconds = run.used(&Resources::cpu_system_seconds);
  variables.max_rss_bytes = run.used(&Resources::max_rss_bytes);
  variables.max_memory_bytes = run.used(&Resources::max_memory_bytes);
  return variables;
}

std::string escaped(const std::string& text, Escaping escaping) {
  if (escaping == Escaping::form) return form_escaped(text);
  if (escaping == Escaping::markup) return markup_escaped(text);
  if (escaping == Escaping::none) return text;
  const std::string quoted = to_json(text);
  return quoted.substr(1, quoted.size() - 2);
}

Escaping escaping_for(std::string_view content_type) {
  const auto words = split(content_type.substr(0, content_type.find(';')), "/+- \t");
  const auto ends_in = [&](std::string_view word) {
    return !words.empty() && equal_ignoring_case(words.back(), word);
  };
  if (ends_in("json") || ends_in("ndjson")) return Escaping::json;
  if (ends_in("urlencoded")) return Escaping::form;
  return ends_in("xml") || ends_in("html") ? Escaping::markup : Escaping::none;
}

Result<std::string> render(std::string_view source, const ReportVariables& variables,
                           Escaping escaping) {
  mustache::mustache parsed(with_success_spelled(std::string(source), variables.success));
  if (!parsed.is_valid()) return fail("the template is broken: {}", parsed.error_message());
  // Escaping the values beforehand leaves triple braces no way round it.
  parsed.set_custom_escape([](const std::string& text) { return text; });
  mustache::data values;
  const Json by_name = TRY(parse_json(variables.json().text));
  for (const auto& [name, value] : by_name.items())
    values.set(name, template_value(value, escaping));
  WithoutPartials context;
  context.push(&values);
  return parsed.render(context);
}

}  // namespace tidemark
