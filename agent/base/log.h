#pragma once

#include <string_view>

namespace tidemark {

// Whether TIDEMARK_LOG asks for the debug log. Without it, a command's stderr is its own.
bool debug_log_enabled();
void log_debug(std::string_view message);

// For the daemon. The message may hold anyone's text.
void log_info(std::string_view message);
void log_error(std::string_view message);

}  // namespace tidemark
