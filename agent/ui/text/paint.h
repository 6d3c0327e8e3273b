#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "ui/text/report.h"

namespace tidemark {

// The terminal's own palette, so that light and dark themes both work.
enum class Ink : std::uint8_t { bold = 1, faint = 2, red = 31, green = 32, yellow = 33, cyan = 36 };

inline std::string paint(TextStyle style, Ink ink, std::string_view text) {
  return style.colour ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), text)
                      : std::string(text);
}

}  // namespace tidemark
