#pragma once

#include <string>

#include "dag/engine/dag_run.h"
#include "ui/text/report.h"

namespace tidemark {

// How a run ended, its critical path, and what each task asked for against what it used. Of more
// than `most_rows` tasks it lists the failures, and then those that took longest.
std::string format_closing_report(const DagRun& run, TextStyle style, std::size_t most_rows);

}  // namespace tidemark
