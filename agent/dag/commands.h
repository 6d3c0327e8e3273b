// `agent dag` and its subcommands.
#pragma once

#include <functional>
#include <span>

#include "base/result.h"

namespace CLI {
class App;
}

namespace tidemark {

Result<int> dag_command(std::span<char*> arguments);

// Each subcommand declares its options on `command`, and gives what to do once they are parsed.
using DagAction = std::function<Result<int>()>;

}  // namespace tidemark
