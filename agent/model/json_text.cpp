#include "model/json_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace tidemark {
namespace {

// Of a character of ASCII.
const std::string& escape_of(unsigned char byte) {
  static const auto kEscapes = [] {
    std::array<std::string, 128> escapes;
    for (std::size_t each = 0; each < escapes.size(); ++each) {
      const std::string quoted = dump(std::string(1, static_cast<char>(each)));
      escapes[each] = quoted.substr(1, quoted.size() - 2);
    }
    return escapes;
  }();
  return kEscapes[byte];
}

}  // namespace

JsonText::JsonText(std::string_view string) {
  const auto needs_escape = [](unsigned char byte) {
    return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
  };
  text_.reserve(string.size() + 2);
  text_ += '"';
  for (std::string_view rest = string;;) {
    const std::size_t plain = std::ranges::find_if(rest, needs_escape) - rest.begin();
    text_ += rest.substr(0, plain);
    if (plain == rest.size()) break;
    const auto byte = static_cast<unsigned char>(rest[plain]);
    if (byte > 0x7f) {
      text_ = dump(Json(string));
      return;
    }
    if (byte == '"' || byte == '\\')
      (text_ += '\\') += rest[plain];
    else
      text_ += escape_of(byte);
    rest.remove_prefix(plain + 1);
  }
  text_ += '"';
}

JsonText JsonText::verbatim(std::string text) {
  JsonText value;
  value.text_ = std::move(text);
  return value;
}

JsonText::JsonText(double number) : JsonText() {
  constexpr double kLargestFixed = 1e15;
  if (!std::isfinite(number)) return;
  const bool fixed = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < kLargestFixed);
  std::array<char, 32> digits{};
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  text_.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), number, format).ptr);
  if (fixed && text_.find('.') == std::string::npos) text_ += ".0";
}

JsonText::JsonText(const Amounts& amounts) : text_("{") {
  for (const auto& [resource, amount] : amounts)
    (((text_ += JsonText(resource).text_) += ':') += std::to_string(amount)) += ',';
  close('}');
}

JsonText JsonText::object(std::initializer_list<Member> members) {
  JsonText whole = verbatim("{}");
  whole.add(members);
  return whole;
}

void JsonText::add(std::initializer_list<Member> members) {
  text_.pop_back();
  if (text_.size() > 1) text_ += ',';
  std::size_t at = text_.size();
  std::size_t size = at;
  for (const auto& [key, value] : members) size += key.size() + value.text_.size() + 4;
  text_.resize(size);
  const auto put = [&](std::string_view part) { at += part.copy(&text_[at], part.size()); };
  for (const auto& [key, value] : members) {
    put("\"");
    put(key);
    put("\":");
    put(value.text_);
    put(",");
  }
  close('}');
}

void JsonText::add_all(const JsonText& object) {
  text_.pop_back();
  if (text_.size() > 1) text_ += ',';
  text_.append(object.text_, 1, object.text_.size() - 2);
  close('}');
}

// In place of the comma after the last item.
void JsonText::close(char bracket) {
  if (text_.back() == ',') text_.pop_back();
  text_ += bracket;
}

}  // namespace tidemark
