#include "base/redactor.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace tidemark {
namespace {

// A shorter one, such as USE_TOKEN=true, would be found all over the text.
constexpr std::size_t kShortestGuess = 6;
constexpr std::string_view kCutMark = "…";
constexpr std::string_view kNul{"\0", 1};

std::string with_spaces(std::string arguments) {
  std::ranges::replace(arguments, '\0', ' ');
  return arguments;
}

std::vector<std::string> secrets_shaped_in(std::span<const std::string> command) {
  const std::string line = join(command, kNul);
  std::vector<std::string> secrets;
  for (const auto [from, to] : find_secret_shapes(line))
    if (to - from >= kShortestGuess && line[from] != '$' &&
        !line.substr(from, to - from).starts_with(Redactor::kMark))
      secrets.push_back(line.substr(from, to - from));
  return secrets;
}

// How many bytes at the end of `text` are the first words of `secret`.
std::size_t first_words_at_end(std::string_view text, std::string_view secret) {
  for (std::size_t size = std::min(text.size(), secret.size()); size > 1; --size)
    if (kWhitespace.find(secret[size - 1]) != std::string_view::npos &&
        text.ends_with(secret.substr(0, size)))
      return size;
  return 0;
}

}  // namespace

bool holds_secret(std::string_view name, std::string_view value) {
  return value.size() >= kShortestGuess && names_a_secret(name);
}

std::string cut_at_word(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  const std::size_t blank = text.find_last_of(kBlanksAndNul, most_bytes);
  return std::string(text.substr(0, blank == std::string_view::npos ? 0 : blank + 1))
      .append(kCutMark);
}

Redactor::Redactor(const std::vector<std::string>& secrets,
                   const std::map<std::string, std::string>& variables)
    : enabled_(true) {
  add(secrets);
  add_variables(variables);
}

void Redactor::add(const std::vector<std::string>& secrets) {
  secrets_.insert(secrets.begin(), secrets.end());
  secrets_.erase("");
  // A shell or a log may pass the lines of one on apart.
  for (const std::string& secret : secrets)
    for (const std::string_view line : split(secret, "\r\n"))
      if (trim(line).size() >= kShortestGuess) secrets_.emplace(trim(line));
}

void Redactor::add_variables(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables)
    if (holds_secret(name, value)) add({value});
}

void Redactor::add_from_command(std::span<const std::string> command) {
  add(secrets_shaped_in(command));
}

std::vector<Stretch> Redactor::find_known(std::string_view text) const {
  const bool was_cut = text.ends_with(kCutMark);
  const auto before_cut = text.substr(0, text.size() - (was_cut ? kCutMark.size() : 0));
  std::vector<Stretch> found;
  for (const std::string& secret : secrets_) {
    for (auto at = text.find(secret); at != std::string_view::npos;
         at = text.find(secret, at + secret.size()))
      found.push_back({at, at + secret.size()});
    if (const std::size_t size = was_cut ? first_words_at_end(before_cut, secret) : 0; size > 0)
      found.push_back({before_cut.size() - size, before_cut.size()});
  }
  return found;
}

std::string Redactor::hide(std::string_view text, std::string_view searched, Stretch shown) const {
  auto [from, to] = shown;
  std::vector<Stretch> hidden;
  if (enabled_) {
    hidden = find_known(searched);
    std::ranges::copy(find_secret_shapes(text), std::back_inserter(hidden));
    std::ranges::sort(hidden, {}, &Stretch::from);
  }
  std::string result;
  for (const Stretch& stretch : hidden) {
    if (stretch.to <= from || stretch.from >= to) continue;
    if (stretch.from > from || result.empty())
      result.append(text.substr(from, std::max(stretch.from, from) - from)).append(kMark);
    from = std::min(stretch.to, to);
  }
  return result.append(text.substr(from, to - from));
}

std::string Redactor::operator()(std::string_view text, std::size_t from, std::size_t to) const {
  return hide(text, text, {from, std::min(to, text.size())});
}

// A shell splits a secret that has spaces into several arguments.
std::string Redactor::hide_in_arguments(std::string_view arguments) const {
  return hide(arguments, with_spaces(std::string(arguments)), {0, arguments.size()});
}

std::vector<std::string> Redactor::arguments(std::span<const std::string> command) const {
  if (command.empty()) return {};
  std::vector<std::string> words(1);
  for (const char letter : hide_in_arguments(join(command, kNul))) {
    if (letter == '\0')
      words.emplace_back();
    else
      words.back() += letter;
  }
  return words;
}

std::string Redactor::command_line(std::string_view arguments) const {
  return with_spaces(hide_in_arguments(arguments));
}

std::optional<Redactor> Redactor::widened_for(std::span<const std::string> command) const {
  const auto shaped = secrets_shaped_in(command);
  std::optional<Redactor> wider;
  if (!shaped.empty()) wider.emplace(*this).add(shaped);
  return wider;
}

}  // namespace tidemark
