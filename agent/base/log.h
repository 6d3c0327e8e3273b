#pragma once

#include <string_view>

namespace tidemark {

// Whether TIDEMARK_LOG asks for the debug log. Without it, stderr belongs to the command.
bool debug_log_enabled();
void log_debug(std::string_view message);

}  // namespace tidemark
