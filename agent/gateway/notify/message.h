// What a report says: its variables, and templates filled with them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "model/json.h"

namespace tidemark {

// One line on what happened. It holds none of the job's output, which a chat would read as markup.
inline constexpr std::string_view kHeadline =
    "Job {{name}} {{#alert}}on {{host}} {{summary}}{{/alert}}{{^alert}}"
    "{{#success}}succeeded{{/success}}{{^success}}failed{{/success}} on {{host}}"
    "{{#fail_reason}}: {{fail_reason}}{{/fail_reason}}{{/alert}}";

// From {"event", "job", "run", "stdout", "stderr", "alert"}. An alert may have no run. What is
// unknown is null.
Json report_variables(const Json& report, std::string_view host);

enum class Escaping : std::uint8_t { none, json, form, markup };
Escaping escaping_for(std::string_view content_type);

// Fills a Mustache template. Values are escaped whichever braces surround them. Null and empty
// ones are false in a section.
Result<std::string> render(std::string_view source, const Json& variables, Escaping escaping);

}  // namespace tidemark
