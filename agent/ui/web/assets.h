// The files that the build embeds. The scripts and styles are bundles of src/ and styles/.
#pragma once

#include <string_view>

namespace tidemark::assets {

std::string_view index_html();
std::string_view icon_svg();
std::string_view dashboard_js();
std::string_view dashboard_css();
std::string_view report_js();
std::string_view report_css();

}  // namespace tidemark::assets
