// How the subcommands that ask the daemon print what it says.
#pragma once

#include <functional>
#include <string>

#include "base/result.h"
#include "model/json.h"
#include "ui/text/report.h"

namespace tidemark {

// Gives the body of the reply.
Result<std::string> ask_daemon(Json question);

using ShowAnswer = std::function<std::string(const std::string& body, TextStyle style)>;

// Prints the reply as it is, or else as `show` puts it for people.
Result<int> print_reply(Json question, bool as_json, const ShowAnswer& show);

}  // namespace tidemark
