// Text as it will stand on the screen. Nothing but terminal.cpp knows how it gets there.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark::top {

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

// Makes widths and output UTF-8, whatever the environment says. Call it before all else here.
void use_utf8();

// It takes anyone's text: what a terminal would act on becomes '?'. Widths are in columns.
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

}  // namespace tidemark::top
