// The forms in which a run record is shown. Each is a pure function of the record.
#pragma once

#include <sys/resource.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "tidemark/run_record.h"

namespace tidemark {

struct TextStyle {
  bool colour = false;
  std::size_t columns = 80;
};

std::string format_summary(const RunRecord& record, TextStyle style);
std::string format_process_tree(const Resources& resources, TextStyle style);
std::string format_json(const RunRecord& record);
std::string format_snakemake(const RunRecord& record);

// Chrome's trace event format, which Perfetto opens. It is handed to `write` piece by piece.
void format_trace(const RunRecord& record, const std::function<void(std::string_view)>& write);

// A number, word or flag of the JSON record's resources, as text: "?" when it was not measured,
// and nothing when there is no such field.
std::optional<std::string> resource_field(const std::optional<Resources>& resources,
                                          std::string_view name);

// "exit 0", "killed by SIGTERM".
std::string describe_exit(std::optional<int> exit_code, std::optional<int> signal);
std::string describe_exit(const ProcessRecord& process);

}  // namespace tidemark
