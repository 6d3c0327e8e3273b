#include "config/text/words.h"

#include <algorithm>

#include "base/text.h"
#include "config/text/lines.h"

namespace tidemark {

std::optional<Arguments> split_simple_command(std::string_view line) {
  static const auto shell_words = split(
      ". : alias bg break case cd chdir command continue do done echo elif else esac eval exec "
      "exit "
      "export fc fg fi for getopts hash if jobs kill local pwd read readonly return set shift then "
      "times trap type ulimit umask unalias unset until wait while");
  line = trim(line);
  if (line.find_first_of("#;\"'\\*?[]&|<>(){}$`^~!\n") != std::string_view::npos)
    return std::nullopt;
  const auto words = split(line, " \t");
  if (words.empty() || words.front().find('=') != std::string_view::npos ||
      std::ranges::count(shell_words, words.front()) > 0)
    return std::nullopt;
  return Arguments(words.begin(), words.end());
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
