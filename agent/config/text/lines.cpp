#include "config/text/lines.h"

#include <algorithm>

#include "base/text.h"

namespace tidemark {

std::string Place::describe(std::string_view message) const {
  const bool misleads = message.find(kNoBreakSpace) != std::string_view::npos;
  return fmt::format("{}:{}: {}{}", printable(file), line, printable(message, 600),
                     misleads ? " (it has a no-break space; type a plain one)" : "");
}

Result<std::string> normalize_text(std::string_view text, std::string_view path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string normal;
  normal.reserve(text.size() + 1);
  for (Place place{path}; !text.empty(); ++place.line) {
    const auto line =
        text.substr(0, std::ranges::find_first_of(text, std::string_view("\r\n")) - text.begin());
    if (line.find('\0') != std::string_view::npos)
      return place.error("a NUL byte, as in UTF-16 or a binary file; save it as UTF-8 text");
    normal.append(line) += '\n';
    text.remove_prefix(line.size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return normal;
}

std::string_view take_until(std::string_view& text, std::string_view separators) {
  const auto taken = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace tidemark
