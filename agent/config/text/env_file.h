#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tidemark {

// Lines of NAME=value, with comments, `export` and quotes. Nothing is expanded. `path` is for
// errors, which quote no value: these files hold secrets.
Result<std::map<std::string, std::string>> parse_env_file(std::string_view text,
                                                          std::string_view path);

}  // namespace tidemark
