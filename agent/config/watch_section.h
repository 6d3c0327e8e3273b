// The watchdog's keys.
#pragma once

#include "config/values.h"

namespace tidemark {

std::vector<YamlField> rule_fields(WatchRules& rules);
// The rules, and where alerts go, and what is kept out of them.
std::vector<YamlField> watch_fields(JobConfig& job, const Sources& sources);

// A user's name or number.
Result<uid_t> read_owner(const YamlNode& node);

}  // namespace tidemark
