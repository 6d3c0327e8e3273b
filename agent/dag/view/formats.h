// The forms in which a DAG, its plan and its run are shown. An id stays text in all of them.
#pragma once

#include <functional>

#include "dag/engine/dag_run.h"
#include "ui/text/table.h"

namespace tidemark {

std::string format_dot(const Dag& dag, std::string_view name);
std::string format_mermaid(const Dag& dag);
// A line for each task, in order of start.
std::string format_gantt(const Dag& dag, const Plan& plan, TextStyle style);

// How a run ended, its critical path, and what each task asked for against what it used. Of more
// than `most_rows` tasks it lists the failures, and then those that took longest.
std::string format_closing_report(const DagRun& run, TextStyle style, std::size_t most_rows);

using WritePiece = std::function<Status(std::string_view)>;
// Writes a DagDocument as one line, in pieces. Stops at the first piece that fails.
Status write_document(const DagRun& run, const WritePiece& write);

}  // namespace tidemark
