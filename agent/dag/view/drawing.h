// Pictures of a DAG and of its plan. In all of them an id stays text, whatever it holds.
#pragma once

#include <string>

#include "tidemark/dispatcher.h"
#include "ui/text/report.h"

namespace tidemark {

std::string format_dot(const Dag& dag, std::string_view name);
std::string format_mermaid(const Dag& dag);
// A line for each task, in order of start.
std::string format_gantt(const Dag& dag, const Plan& plan, TextStyle style);

}  // namespace tidemark
