#include "ui/top/line.h"

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>
#include <utility>

#include "base/text.h"

namespace tidemark::top {
namespace {

// Bidirectional controls would reverse the rest of the line.
bool sets_direction(wchar_t letter) {
  return (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
}

}  // namespace

void use_utf8() { std::ignore = std::setlocale(LC_CTYPE, "C.UTF-8"); }

void Line::push(wchar_t letter, Look look) {
  if (wcwidth(letter) < 0 || sets_direction(letter)) letter = L'?';
  if (pieces_.empty() || pieces_.back().look != look) pieces_.push_back({{}, look});
  pieces_.back().text += letter;
  width_ += wcwidth(letter);
}

Line& Line::add(std::string_view text, Look look) {
  const std::string safe = printable(text);
  std::wstring letters(safe.size(), L'\0');
  letters.resize(
      std::min(std::mbstowcs(letters.data(), safe.c_str(), letters.size()), safe.size()));
  for (const wchar_t letter : letters) push(letter != L'\0' ? letter : L'?', look);
  return *this;
}

Line& Line::add(const Line& more) {
  pieces_.insert(pieces_.end(), more.pieces_.begin(), more.pieces_.end());
  width_ += more.width_;
  return *this;
}

Line& Line::pad_to(int width) {
  while (width_ < width) push(L' ', Look::plain);
  return *this;
}

Line& Line::cut_to(int width) {
  if (width_ <= width) return *this;
  const Line whole = std::exchange(*this, {});
  for (const auto& [text, look] : whole.pieces_)
    for (const wchar_t letter : text) {
      if (width_ + wcwidth(letter) >= width) {
        if (width > 0) push(L'…', look);
        return *this;
      }
      push(letter, look);
    }
  return *this;
}

Line& Line::end_with(const Line& more, int width) {
  return width_ + more.width_ < width ? pad_to(width - more.width_).add(more) : *this;
}

Lines Line::wrapped(int width) const {
  Lines lines(1);
  Line word;
  const auto place_word = [&] {
    if (lines.back().width_ > 0 && lines.back().width_ + word.width_ > width) lines.emplace_back();
    lines.back().add(std::exchange(word, {}));
  };
  for (const auto& [text, look] : pieces_)
    for (const wchar_t letter : text) {
      if (letter == L' ' || word.width_ + wcwidth(letter) > width) place_word();
      if (letter != L' ')
        word.push(letter, look);
      else if (lines.back().width_ < width)
        lines.back().push(letter, look);
    }
  place_word();
  return lines;
}

}  // namespace tidemark::top
