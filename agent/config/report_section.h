#pragma once

#include "config/values.h"

namespace tidemark {

Status read_reporters(const YamlNode& node, Reporters& reporters, const Sources& sources);
// Such as onSuccess: a map with the key `report`.
Status read_event(const YamlNode& node, Reporters& reporters, const Sources& sources);

// Defaults may give part of a reporter, so only a finished job's can be checked for what they lack.
Status check_complete(const Reporters& reporters, std::string_view event);
void drop_incomplete(Reporters& reporters);

}  // namespace tidemark
