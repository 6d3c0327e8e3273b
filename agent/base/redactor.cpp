#include "base/redactor.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>

#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

struct Stretch {
  std::size_t from = 0;
  std::size_t to = 0;
};

constexpr auto kSecretNames = std::to_array<std::string_view>(
    {"password", "passwd", "passphrase", "_pass", "_pwd", "secret", "token", "apikey", "api_key",
     "api-key", "access_key", "accesskey", "secret_key", "secretkey", "private_key",
     "credentials"});
// Headers whose value has spaces in it.
constexpr auto kSecretHeaders = std::to_array<std::string_view>({"authorization", "cookie"});
// Of the keys and tokens of AWS, GitHub, GitLab, Slack, Stripe, Google and others, and of a JWT.
constexpr auto kTokenPrefixes = std::to_array<std::string_view>(
    {"AKIA", "ASIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xoxb-",
     "xoxp-", "xoxa-", "xapp-", "sk_live_", "rk_live_", "sk-", "AIza", "eyJ"});
constexpr std::size_t kShortestToken = 20;
// A shorter one, such as USE_TOKEN=true, would be found all over the text.
constexpr std::size_t kShortestVariable = 6;
constexpr std::string_view kBlanks = " \t\r\n";

bool ends_in_one_of(std::string_view word, const auto& endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return word.size() >= ending.size() &&
           equal_ignoring_case(word.substr(word.size() - ending.size()), ending);
  });
}

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-' ||
         letter == '.';
}

// Goes through the text once, a word at a time, and asks what each word introduces.
class SecretScanner {
 public:
  explicit SecretScanner(std::string_view text) : text_(text) {}

  std::vector<Stretch> scan() && {
    std::vector<Stretch> found;
    while (next_word())
      if (const auto secret = secret_here(); secret && secret->to > secret->from) {
        found.push_back(*secret);
        at_ = std::max(at_, secret->to);
      }
    return found;
  }

 private:
  bool next_word() {
    while (at_ < text_.size() && !is_in_word(text_[at_])) ++at_;
    const std::size_t start = at_;
    while (at_ < text_.size() && is_in_word(text_[at_])) ++at_;
    word_ = text_.substr(start, at_ - start);
    return !word_.empty();
  }

  [[nodiscard]] std::size_t until(std::string_view letters, std::size_t from) const {
    return std::min(text_.find_first_of(letters, from), text_.size());
  }
  [[nodiscard]] std::size_t past(std::string_view letters, std::size_t from) const {
    return std::min(text_.find_first_not_of(letters, from), text_.size());
  }
  [[nodiscard]] bool has(std::string_view part, std::size_t at) const {
    return text_.substr(at).starts_with(part);
  }

  [[nodiscard]] std::optional<Stretch> secret_here() const {
    const auto begins = [&](std::string_view prefix) { return word_.starts_with(prefix); };
    if (word_.size() >= kShortestToken && std::ranges::any_of(kTokenPrefixes, begins))
      return Stretch{at_ - word_.size(), at_};
    if (has("://", at_)) return password_in_url();
    if (word_.ends_with("-----BEGIN")) return private_key();
    if (word_ == "hooks.slack.com" && has("/", at_)) return value_at(at_ + 1);
    if (word_ == "Bearer" && has(" ", at_)) return value_at(at_ + 1);
    if (begins("--") && has(" ", at_) && !has(" -", at_) && ends_in_one_of(word_, kSecretNames))
      return value_at(at_ + 1);
    return assigned_value();
  }

  [[nodiscard]] std::optional<Stretch> assigned_value() const {
    const std::size_t sign = past("\\\"' \t", at_);
    if (!has("=", sign) && !has(":", sign)) return std::nullopt;
    const std::size_t start = past(" \t", sign + (has("=>", sign) ? 2 : 1));
    if (ends_in_one_of(word_, kSecretNames)) return value_at(start);
    if (ends_in_one_of(word_, kSecretHeaders)) return value_at(start, "\r\n");
    return std::nullopt;
  }

  // What is in quotes, or else all up to one of `ends`.
  [[nodiscard]] Stretch value_at(std::size_t start, std::string_view ends = kBlanks) const {
    if (!has("\"", start) && !has("'", start)) return {start, until(ends, start)};
    std::size_t end = start + 1;
    while (end < text_.size() && text_[end] != text_[start] && text_[end] != '\n')
      end += text_[end] == '\\' ? 2 : 1;
    return {start + 1, std::min(end, text_.size())};
  }

  [[nodiscard]] std::optional<Stretch> password_in_url() const {
    const std::size_t start = at_ + 3;
    const auto authority = text_.substr(start, until("/\" \t\r\n", start) - start);
    const std::size_t host = authority.rfind('@');
    const std::size_t colon = authority.find(':');
    if (host == std::string_view::npos || colon > host) return std::nullopt;
    return Stretch{start + colon + 1, start + host};
  }

  [[nodiscard]] std::optional<Stretch> private_key() const {
    constexpr std::size_t kLongestLabel = 40;
    const std::size_t label = text_.substr(at_, kLongestLabel).find("PRIVATE KEY");
    if (label == std::string_view::npos) return std::nullopt;
    const std::size_t body = past("-", until("-", at_ + label));
    return Stretch{body, std::min(text_.find("-----END", body), text_.size())};
  }

  std::string_view text_;
  std::string_view word_;
  std::size_t at_ = 0;  // Just past the word.
};

}  // namespace

std::vector<std::string> secrets_among(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> secrets;
  for (const auto& [name, value] : variables)
    if (value.size() >= kShortestVariable &&
        (ends_in_one_of(name, kSecretNames) || name.ends_with("_KEY")))
      secrets.push_back(value);
  return secrets;
}

Redactor::Redactor(std::vector<std::string> secrets,
                   const std::map<std::string, std::string>& variables)
    : enabled_(true), secrets_(std::move(secrets)) {
  std::erase(secrets_, "");
  std::ranges::move(secrets_among(variables), std::back_inserter(secrets_));
}

std::string Redactor::operator()(std::string_view text, std::size_t from, std::size_t to) const {
  to = std::min(to, text.size());
  auto hidden = enabled_ ? SecretScanner(text).scan() : std::vector<Stretch>();
  for (const std::string& secret : secrets_)
    for (auto at = text.find(secret); at != std::string_view::npos;
         at = text.find(secret, at + secret.size()))
      hidden.push_back({at, at + secret.size()});
  std::ranges::sort(hidden, {}, &Stretch::from);

  std::string shown;
  for (const Stretch& stretch : hidden) {
    if (stretch.to <= from || stretch.from >= to) continue;
    if (stretch.from > from || shown.empty())
      shown.append(text.substr(from, std::max(stretch.from, from) - from)).append(kMark);
    from = std::min(stretch.to, to);
  }
  return shown.append(text.substr(from, to - from));
}

}  // namespace tidemark
