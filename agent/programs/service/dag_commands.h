// `agent dag` and its subcommands.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/result.h"

namespace CLI {
class App;
}

namespace tidemark {

Result<int> dag_command(std::span<char*> arguments);

// Each subcommand declares its options on `command`, and gives what to do once they are parsed.
using DagAction = std::function<Result<int>()>;

// Refuses an output that would overwrite the DAG file at `path`.
Status spare_dag_file(const std::string& path, const std::optional<std::string>& output);

}  // namespace tidemark
