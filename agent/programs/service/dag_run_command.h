// `agent dag run`.
#pragma once

#include "programs/service/dag_commands.h"

namespace tidemark {

DagAction declare_run(CLI::App& command);

}  // namespace tidemark
