#include "config/text/words.h"

#include <algorithm>
#include <cctype>

namespace tidemark {

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           punctuation.find(letter) != std::string_view::npos;
  });
}

bool is_variable_name(std::string_view text) {
  return is_word(text, "_.-") && (std::isalpha(text.front()) != 0 || text.front() == '_');
}

bool has_control_characters(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; });
}

Status check_job_name(std::string_view name) {
  constexpr std::size_t kLongest = 128;
  if (name.size() > kLongest)
    return fail("the job name '{}' is too long; the most is {} characters", printable(name, 40),
                kLongest);
  if (!is_word(name, "_-.") || name.starts_with('-') || name.starts_with('.'))
    return fail(
        "'{}' is not a job name; use A-Z, a-z, 0-9, '_' and, after the first character, '-' and "
        "'.'",
        printable(name));
  return {};
}

}  // namespace tidemark
