// One HTML file that shows a run, and needs nothing else.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tidemark {

// What the document is: a run record, or a DAG's run document.
enum class HtmlReport : std::uint8_t { run, dag };

std::string format_html(HtmlReport kind, std::string_view json);

}  // namespace tidemark
