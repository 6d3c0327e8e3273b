#pragma once

#include <optional>
#include <string_view>

#include "base/text.h"

namespace tidemark {

// The words of a command line for which a shell would do nothing but split it and exec.
std::optional<Arguments> split_simple_command(std::string_view line);

}  // namespace tidemark
