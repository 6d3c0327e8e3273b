// Text for the screen, and keys from the keyboard. Only programs/top/terminal.cpp knows the
// terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tidemark::top {

// A letter, or one of `keys`.
using Key = char32_t;

namespace keys {

inline constexpr Key kTab = '\t';
inline constexpr Key kEnter = '\n';
inline constexpr Key kEscape = 0x1b;
inline constexpr Key kBackspace = 0x7f;
// Keys that are no letter have codes beyond Unicode.
inline constexpr Key kUp = 0x110000;
inline constexpr Key kDown = kUp + 1;
inline constexpr Key kLeft = kUp + 2;
inline constexpr Key kRight = kUp + 3;
inline constexpr Key kPageUp = kUp + 4;
inline constexpr Key kPageDown = kUp + 5;
inline constexpr Key kHome = kUp + 6;
inline constexpr Key kEnd = kUp + 7;

}  // namespace keys

enum class Look : std::uint8_t {
  plain,
  bold,
  faint,
  good,
  warning,
  bad,
  cpu,
  memory,
  cpu_chip,
  memory_chip,
  warning_chip,
  bad_chip,
  plain_chip
};

// Makes widths and output UTF-8, whatever the environment says. Call it before making a Line.
void use_utf8();

// One line of the screen. Whatever a terminal would act on becomes '?'. Widths are in columns.
class Line {
 public:
  struct Piece {
    std::wstring text;
    Look look;
  };

  Line() = default;
  explicit Line(std::string_view text, Look look = Look::plain) { add(text, look); }

  Line& add(std::string_view text, Look look = Look::plain);
  Line& add(const Line& more);
  Line& pad_to(int width);
  // Cuts what is too wide, and ends it in an ellipsis.
  Line& cut_to(int width);
  // Puts `more` at the right edge, if there is room for it.
  Line& end_with(const Line& more, int width);

  // Lines of at most `width`, broken at spaces where possible.
  [[nodiscard]] std::vector<Line> wrapped(int width) const;

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }

 private:
  void push(wchar_t letter, Look look);

  std::vector<Piece> pieces_;
  int width_ = 0;
};

using Lines = std::vector<Line>;

inline void append(Lines& lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

// Appends with an empty line before, unless nothing comes before.
inline void append_section(Lines& lines, const Lines& section) {
  if (!lines.empty()) lines.emplace_back();
  append(lines, section);
}

}  // namespace tidemark::top
