#pragma once

#include <string>

#include "model/json.h"
#include "ui/text/report.h"

namespace tidemark {

// The daemon's answer to that question, for a terminal.
std::string show_answer(const std::string& question, const Json& answer, TextStyle style);

}  // namespace tidemark
