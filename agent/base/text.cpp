#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tidemark {

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, start);
    parts.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

std::string_view trim(std::string_view text) {
  const auto start = text.find_first_not_of(kWhitespace);
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(kWhitespace) - start + 1);
}

std::string join(std::span<const std::string> words, std::string_view separator) {
  return fmt::format("{}", fmt::join(words, separator));
}

std::string printable(std::string_view text, std::size_t width) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (text.size() <= width && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string safe;
  std::size_t characters = 0;
  std::size_t last_start = 0;
  fmt::detail::for_each_codepoint(text, [&](std::uint32_t code, fmt::string_view bytes) {
    if (++characters > width) {
      safe.resize(last_start);
      safe += "…";
      return false;
    }
    last_start = safe.size();
    if (code == fmt::detail::invalid_code_point || code < 0x20 || (code >= 0x7f && code < 0xa0))
      safe += '?';
    else
      safe.append(bytes.begin(), bytes.end());
    return true;
  });
  return safe;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", fmt::group_digits(count), count == 1 ? one : many);
}

}  // namespace tidemark
