#pragma once

#include <string_view>

#include "base/result.h"

namespace tidemark {

// A name needs no escaping in a URL's path, a file name or a shell, and is no option.
Status check_job_name(std::string_view name);

}  // namespace tidemark
