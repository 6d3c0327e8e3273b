// The forms in which a run record is shown. Each is a pure function of the record.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "model/record.h"
#include "ui/text/table.h"

namespace tidemark {

std::string format_summary(const RunRecord& record, TextStyle style);
std::string format_process_tree(const Resources& resources, TextStyle style);

std::string format_snakemake(const RunRecord& record);

// Chrome's trace event format, which Perfetto opens. It is handed to `write` piece by piece.
void format_trace(const RunRecord& record, const std::function<void(std::string_view)>& write);

// "exit 0", "killed by SIGTERM".
std::string describe_exit(std::optional<int> exit_code, std::optional<int> signal);
std::string describe_exit(const ProcessRecord& process);

}  // namespace tidemark
