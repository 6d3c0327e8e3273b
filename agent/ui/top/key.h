#pragma once

namespace tidemark::top {

// A letter, or one of these.
using Key = char32_t;

namespace keys {

inline constexpr Key kTab = '\t';
inline constexpr Key kEnter = '\n';
inline constexpr Key kEscape = 0x1b;
inline constexpr Key kBackspace = 0x7f;
// Past the last of Unicode.
inline constexpr Key kUp = 0x110000;
inline constexpr Key kDown = kUp + 1;
inline constexpr Key kLeft = kUp + 2;
inline constexpr Key kRight = kUp + 3;
inline constexpr Key kPageUp = kUp + 4;
inline constexpr Key kPageDown = kUp + 5;
inline constexpr Key kHome = kUp + 6;
inline constexpr Key kEnd = kUp + 7;

}  // namespace keys
}  // namespace tidemark::top
