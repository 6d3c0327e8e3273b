// The subcommands of `agent dag` that run nothing.
#pragma once

#include "programs/service/dag_commands.h"

namespace tidemark {

DagAction declare_plan(CLI::App& command);
DagAction declare_graph(CLI::App& command);

}  // namespace tidemark
