// What YAML, crontabs and environment files have in common as text.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace tidemark {

// Text copied from a page may have these, which look like spaces and separate nothing.
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// Where an error is.
struct Place {
  std::string_view file;
  int line = 1;

  // "FILE:LINE: message", safe to print whatever it quotes.
  [[nodiscard]] tl::unexpected<Error> error(std::string_view message) const;
};

// Drops a byte order mark, and ends every line with "\n" alone. NUL bytes are an error.
Result<std::string> normalize_text(std::string_view text, std::string_view path);

// Removes from `text` all up to the first of `separators`, and that one. Gives what came before.
std::string_view take_until(std::string_view& text, std::string_view separators);

// Whether it is one or more ASCII letters, digits and `punctuation`.
bool is_word(std::string_view text, std::string_view punctuation);
bool is_variable_name(std::string_view text);
bool has_control_characters(std::string_view text);

}  // namespace tidemark
