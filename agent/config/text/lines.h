// What YAML, crontabs and environment files have in common as text.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace tidemark {

// Text copied from a web page may have this character, which looks like a space but is not one.
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// Where an error is.
struct Place {
  std::string_view file;
  int line = 1;

  // "FILE:LINE: message", safe to print whatever it quotes.
  template <typename... Args>
  [[nodiscard]] tl::unexpected<Error> error(fmt::format_string<Args...> format,
                                            Args&&... args) const {
    return fail("{}", describe(fmt::format(format, std::forward<Args>(args)...)));
  }

 private:
  [[nodiscard]] std::string describe(std::string_view message) const;
};

// Drops a byte order mark, and ends every line with "\n" alone. NUL bytes are an error.
Result<std::string> normalize_text(std::string_view text, std::string_view path);

// Gives the text before the first of `separators`, and removes both from `text`.
std::string_view take_until(std::string_view& text, std::string_view separators);

}  // namespace tidemark
