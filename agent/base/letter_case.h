#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

namespace tidemark {

// For the ASCII names of protocols: hosts, headers and media types.
inline bool equal_ignoring_case(std::string_view one, std::string_view other) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(one, other, {}, lower, lower);
}

}  // namespace tidemark
