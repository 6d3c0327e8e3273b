// The forms in which a run record is shown: the summary, the process tree, a Snakemake benchmark,
// a trace, and GNU time's format strings.
#pragma once

#include <sys/resource.h>

#include <functional>

#include "base/result.h"
#include "model/record.h"
#include "ui/text/table.h"

namespace tidemark {

std::string format_summary(const RunRecord& record, TextStyle style);
std::string format_process_tree(const Resources& resources, TextStyle style);
std::string format_snakemake(const RunRecord& record);

// Chrome's trace event format, which Perfetto opens. `write` gets the text piece by piece.
void format_trace(const RunRecord& record, const std::function<void(std::string_view)>& write);

// "exit 0", "killed by SIGTERM".
std::string describe_exit(std::optional<int> exit_code, std::optional<int> signal);
std::string describe_exit(const ProcessRecord& process);

// GNU time's own formats: its default, -p and -v.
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
