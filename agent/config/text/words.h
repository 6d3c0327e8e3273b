// Which characters a name or another single word may have.
#pragma once

#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace tidemark {

// Whether `text` is one or more ASCII letters, digits and `punctuation`.
bool is_word(std::string_view text, std::string_view punctuation);
bool is_variable_name(std::string_view text);
bool has_control_characters(std::string_view text);

// A job's name needs no escaping in a URL's path, a file name or a shell, and looks like no option.
Status check_job_name(std::string_view name);

}  // namespace tidemark
