// The run document, as docs/dag.md has it.
#pragma once

#include <functional>
#include <string_view>

#include "dag/engine/dag_run.h"

namespace tidemark {

// One line of JSON, which is handed to `write` in pieces. It stops at the first that fails.
Status write_document(const DagRun& run, const std::function<Status(std::string_view)>& write);

std::string_view to_text(MemoryFrom from);

}  // namespace tidemark
