// GNU time's format strings.
#pragma once

#include <sys/resource.h>

#include <string>
#include <string_view>

#include "base/result.h"
#include "model/record.h"

namespace tidemark {

extern const std::string_view kDefaultTimeFormat;
extern const std::string_view kPortableTimeFormat;
extern const std::string_view kVerboseTimeFormat;

// Whether the format has a %{field} of the whole tree. A field that does not exist is an error.
Result<bool> time_format_needs_tree(std::string_view format);

// GNU time's own specifiers come from `usage`, and mean what they mean there.
std::string format_time(std::string_view format, const RunRecord& record, const rusage& usage);

// The line that GNU time puts first when a command has failed.
std::string time_failure_line(const RunRecord& record);

}  // namespace tidemark
