// The files that an entry of `include` or `crontabs` names.
#pragma once

#include "config/yaml/yaml.h"

namespace tidemark {

// A pattern may match nothing. It passes over what editors and package managers leave behind, and
// in a folder named cron.d over what cron would. Each of the latter adds to `warnings`.
Result<std::vector<std::string>> expand_pattern(const YamlNode& node,
                                                std::vector<std::string>& warnings);

}  // namespace tidemark
