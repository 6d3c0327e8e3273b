// `agent dag run`.
#pragma once

#include "dag/commands.h"

namespace tidemark {

DagAction declare_run(CLI::App& command);

}  // namespace tidemark
