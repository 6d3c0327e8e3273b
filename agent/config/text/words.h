#pragma once

#include <optional>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace tidemark {

// The words of a command line for which a shell would do nothing but split it and exec.
std::optional<Arguments> split_simple_command(std::string_view line);

// A name needs no escaping in a URL's path, a file name or a shell, and is no option.
Status check_job_name(std::string_view name);

}  // namespace tidemark
