#include "gateway/notify/message.h"

#include <algorithm>
#include <kainjow/mustache.hpp>

#include "base/text.h"
#include "model/fail_reason.h"
#include "model/json_field.h"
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

std::string escaped(const std::string& text, Escaping escaping) {
  if (escaping == Escaping::form) return form_escaped(text);
  if (escaping == Escaping::markup) return markup_escaped(text);
  if (escaping == Escaping::none) return text;
  const std::string quoted = dump(text);
  return quoted.substr(1, quoted.size() - 2);
}

mustache::data template_value(const Json& value, Escaping escaping) {
  if (value.is_null() || value == false) return {false};
  const std::string text = value.is_string() ? value.get<std::string>() : dump(value);
  return text.empty() ? mustache::data(false) : mustache::data(escaped(text, escaping));
}

// The library prints nothing for false, which would break `"ok": {{success}}`.
std::string with_success_spelled(std::string source, const Json& success) {
  for (const std::string_view tag : {"{{{success}}}", "{{success}}", "{{ success }}"})
    for (auto at = source.find(tag); at != std::string::npos; at = source.find(tag, at))
      source.replace(at, tag.size(), dump(success));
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

Json report_variables(const Json& report, std::string_view host) {
  const Json& run = report.at("run");
  const Json& command = json_field(run, "command");
  const auto used = [&](const char* name) { return json_field(run, "resources", name); };
  Json variables{
      {"name", report.at("job")},
      {"event", report.at("event")},
      {"host", host},
      {"run_id", json_field(run, "run_id")},
      {"success", json_field(run, "outcome") == "success"},
      {"outcome", json_field(run, "outcome")},
      {"exit_code", json_field(run, "exit_code")},
      {"fail_reason", run.is_null() ? Json() : fail_reason(run)},
      {"command",
       command.is_array() ? Json(join(command.get<std::vector<std::string>>())) : Json()},
      {"duration", json_field(run, "duration")},
      {"cpu_seconds", used("cpu_total_seconds")},
      {"cpu_user_seconds", used("cpu_user_seconds")},
      {"cpu_system_seconds", used("cpu_system_seconds")},
      {"max_rss_bytes", used("max_rss_bytes")},
      {"max_memory_bytes", used("max_memory_bytes")},
      {"stdout", report.value("stdout", "")},
      {"stderr", report.value("stderr", "")}};
  if (report.contains("alert")) variables.update(report["alert"]);
  return variables;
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

Result<std::string> render(std::string_view source, const Json& variables, Escaping escaping) {
  mustache::mustache parsed(with_success_spelled(std::string(source), variables.at("success")));
  if (!parsed.is_valid()) return fail("the template is broken: {}", parsed.error_message());
  // Escaping the values beforehand leaves triple braces no way round it.
  parsed.set_custom_escape([](const std::string& text) { return text; });
  mustache::data values;
  for (const auto& [name, value] : variables.items())
    values.set(name, template_value(value, escaping));
  WithoutPartials context;
  context.push(&values);
  return parsed.render(context);
}

}  // namespace tidemark
