#include <algorithm>
#include <array>
#include <optional>

#include "base/redactor.h"
#include "base/text.h"
#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

using namespace std::string_view_literals;

// How the name of a setting or an option ends when its value is a secret.
constexpr auto kSecretEndings = std::to_array<std::string_view>(
    {"password",        "passwd",      "passphrase",  "_pass",      "-pass",     "_pwd",
     "storepass",       "keypass",     "secret",      "token",      "apikey",    "api_key",
     "api-key",         "access_key",  "accesskey",   "secret_key", "secretkey", "secret-key",
     "secret_key_base", "private_key", "credentials", "accountkey"});
// In a variable's name these count anywhere, as in DB_PASSWORD_PROD...
constexpr auto kSecretParts = std::to_array<std::string_view>(
    {"PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "TOKEN", "APIKEY"});
// ...unless the last part says that the value is about the secret, as in DB_PASSWORD_FILE.
constexpr auto kHarmlessEndings = std::to_array<std::string_view>(
    {"_FILE", "_PATH", "_DIR", "_URL", "_URI", "_ENDPOINT", "_NAME", "_ARN", "_TYPE", "_COUNT",
     "_LENGTH", "_LIMIT", "_SIZE", "_TTL"});
// Headers whose value has spaces in it.
constexpr auto kSecretHeaders = std::to_array<std::string_view>({"authorization", "cookie"});
// Of the keys and tokens of AWS, GitHub, GitLab, Slack, Stripe, Google and others, and of a JWT.
constexpr auto kTokenPrefixes = std::to_array<std::string_view>(
    {"AKIA", "ASIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xoxb-",
     "xoxp-", "xoxa-", "xapp-", "sk_live_", "rk_live_", "sk-", "AIza", "eyJ"});
constexpr std::size_t kShortestToken = 20;
// Schemes in whose URLs a port is more likely than a password that starts with digits and a slash.
constexpr auto kSchemesWithAtInPath =
    std::to_array<std::string_view>({"http", "https", "docker", "oci"});

// An option that takes a password in some programs, and something else in others.
struct PasswordOption {
  std::string_view programs;
  std::string_view letters;    // Its short forms.
  std::string_view name;       // Its long form, if that does not show what it is.
  char after_user = 0;         // What parts the password from a user's name, if the value has both.
  bool attached_only = false;  // Without a value in the same word, the program prompts.
};

constexpr auto kPasswordOptions = std::to_array<PasswordOption>({
    {"curl", "uU", "--user", ':'},
    {"mysql mysqladmin mysqlbinlog mysqlcheck mysqldump mysqlimport mysqlpump mysqlshow mariadb "
     "mariadb-admin mariadb-check mariadb-dump 7z 7za",
     "p", "", 0, true},
    {"sshpass login mongo mongosh mongodump mongoexport mongoimport mongorestore", "p"},
    {"redis-cli valkey-cli", "a"},
    {"ldapadd ldapdelete ldapmodify ldapsearch", "w"},
    {"sqlcmd ipmitool zip unzip", "P"},
    {"lftp", "u", "--user", ','},
    {"smbclient", "U", "--user", '%'},
    {"openssl", "k", "-passin"},
});
// curl's options that take no value, and so may come before -u in one word.
constexpr std::string_view kLettersWithoutValue = "fsSLkvigIG";

bool ends_in_one_of(std::string_view word, const auto& endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return word.size() >= ending.size() &&
           equal_ignoring_case(word.substr(word.size() - ending.size()), ending);
  });
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_small_letter(char letter) { return letter >= 'a' && letter <= 'z'; }

bool is_in_word(char letter) {
  return is_small_letter(letter) || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_' || letter == '-' || letter == '.';
}

bool is_token(std::string_view word) {
  const auto begins = [&](std::string_view prefix) { return word.starts_with(prefix); };
  return word.size() >= kShortestToken && std::ranges::any_of(kTokenPrefixes, begins);
}

// Goes through the text once, a word at a time, and asks what each word introduces.
class SecretScanner {
 public:
  explicit SecretScanner(std::string_view text)
      : text_(text), is_command_line_(text.find('\0') != std::string_view::npos) {}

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
    for (; at_ < text_.size() && !is_in_word(text_[at_]); ++at_)
      if (text_[at_] == '\n' && !is_command_line_ && (at_ == 0 || text_[at_ - 1] != '\\'))
        program_ = {};
    start_ = at_;
    while (at_ < text_.size() && is_in_word(text_[at_])) ++at_;
    word_ = text_.substr(start_, at_ - start_);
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
  [[nodiscard]] bool blank_follows() const { return has(" ", at_) || has("\0"sv, at_); }
  [[nodiscard]] char letter_before_word() const { return start_ > 0 ? text_[start_ - 1] : ' '; }

  std::optional<Stretch> secret_here() {
    if (is_token(word_)) return Stretch{start_, at_};
    if (has("://", at_)) return password_in_url();
    if (word_.ends_with("-----BEGIN")) return private_key();
    if (word_ == "hooks.slack.com" && has("/", at_)) return value_at(at_ + 1);
    if (word_ == "Bearer" && blank_follows()) return value_at(at_ + 1);
    if (!word_.starts_with('-')) {
      note_program();
    } else if (const auto password = password_of_program()) {
      if (program_ == "sshpass") program_ = {};  // Its command follows, with a -p of its own.
      return password;
    } else if (blank_follows() && !has("-", at_ + 1) && ends_in_one_of(word_, kSecretEndings)) {
      return option_value();
    }
    return assigned_value();
  }

  void note_program() {
    if (blank_follows() && option_of(word_)) program_ = word_;
  }

  static std::optional<PasswordOption> option_of(std::string_view program) {
    static const auto kByProgram = [] {
      std::vector<std::pair<std::string_view, PasswordOption>> all;
      for (const PasswordOption& option : kPasswordOptions)
        for (const auto name : split(option.programs)) all.emplace_back(name, option);
      return all;
    }();
    for (const auto& [name, option] : kByProgram)
      if (name.front() == program.front() && name == program) return option;
    return std::nullopt;
  }

  std::optional<Stretch> password_of_program() {
    const auto option =
        program_.empty() || start_ < option_end_ ? std::nullopt : option_of(program_);
    if (!option) return std::nullopt;
    const std::size_t letter =
        program_ == "curl" ? word_.find_first_not_of(kLettersWithoutValue, 1) : 1;
    const bool is_short =
        letter < word_.size() && option->letters.find(word_[letter]) != std::string_view::npos;
    if (!is_short && word_ != option->name && word_ != "--proxy-user") return std::nullopt;

    const bool is_attached = is_short && (letter + 1 < word_.size() || !blank_follows());
    if (!is_attached && (option->attached_only || (!blank_follows() && !has("=", at_))))
      return std::nullopt;
    Stretch value = is_attached ? rest_of_option(start_ + letter + 1) : option_value();
    if (option->after_user == 0) return value;
    const auto user = text_.substr(value.from, value.to - value.from).find(option->after_user);
    option_end_ = value.to;
    value.from =
        user == std::string_view::npos ? value.to : after_user(value.from, value.from + user);
    return value;
  }

  // Where the secret in USER:PASSWORD starts. Some services take a token as the user.
  [[nodiscard]] std::size_t after_user(std::size_t start, std::size_t separator) const {
    return is_token(text_.substr(start, separator - start)) ? start : separator + 1;
  }

  // The value of the option that the word is. In a command line it is all of an argument.
  [[nodiscard]] Stretch option_value() const {
    return has("\0"sv, at_) ? Stretch{at_ + 1, until("\0"sv, at_ + 1)} : rest_of_option(at_ + 1);
  }
  [[nodiscard]] Stretch rest_of_option(std::size_t from) const {
    return letter_before_word() == '\0' ? Stretch{from, until("\0"sv, from)} : value_at(from);
  }

  // As in sh -c 'A=b c', where c is no part of the value. In env 'A=b c' it is.
  [[nodiscard]] bool starts_a_script() const {
    constexpr std::size_t kLongestFlags = 8;
    const std::size_t room = std::min(start_, kLongestFlags);
    const std::string_view before = text_.substr(start_ - room, room);
    return before.ends_with("c\0"sv) && before.find("\0-"sv) != std::string_view::npos;
  }

  [[nodiscard]] std::optional<Stretch> assigned_value() const {
    const std::size_t sign = past("\\\"' \t", at_);
    if (!has("=", sign) && !has(":", sign)) return std::nullopt;
    const std::size_t start = past(" \t", sign + (has("=>", sign) ? 2 : 1));
    const bool is_variable = has("=", at_) && std::ranges::none_of(word_, is_small_letter);
    const bool is_odbc = letter_before_word() == ';' && equal_ignoring_case(word_, "pwd");
    if (is_variable ? names_a_secret(word_) : is_odbc || ends_in_one_of(word_, kSecretEndings))
      return word_.starts_with('-') || !starts_a_script() ? rest_of_option(start) : value_at(start);
    if (!ends_in_one_of(word_, kSecretHeaders)) return std::nullopt;
    // As in curl -H 'Cookie: a=1; b=2' URL.
    const bool is_quoted = letter_before_word() == '\'' && sign == at_;
    return value_at(start, is_quoted ? "\r\n\0'"sv : "\r\n\0"sv);
  }

  // What is in quotes, or else all up to one of `ends`.
  [[nodiscard]] Stretch value_at(std::size_t start, std::string_view ends = kBlanksAndNul) const {
    if (!has("\"", start) && !has("'", start)) return {start, until(ends, start)};
    std::size_t end = start + 1;
    while (end < text_.size() && text_[end] != text_[start] && text_[end] != '\n' &&
           text_[end] != '\0')
      end += text_[end] == '\\' ? 2 : 1;
    return {start + 1, std::min(end, text_.size())};
  }

  // People paste passwords into URLs as they are, so one may hold a / or an @.
  std::optional<Stretch> password_in_url() {
    const std::size_t start = at_ + 3;
    if (start > url_.to) {
      url_.to = until("\" \t\r\n\0"sv, start);
      const std::size_t sign = text_.substr(start, url_.to - start).rfind('@');
      url_.from = sign == std::string_view::npos ? 0 : start + sign;
    }
    const std::size_t last_at_sign = url_.from;
    if (last_at_sign < start) return std::nullopt;
    const std::size_t colon = until(":/[", start);
    if (colon > last_at_sign || !has(":", colon)) return std::nullopt;
    const bool has_port = has("/", past("0123456789", colon + 1));
    if (has_port && std::ranges::count(kSchemesWithAtInPath, word_) > 0) return std::nullopt;
    return Stretch{after_user(start, colon), last_at_sign};
  }

  [[nodiscard]] std::optional<Stretch> private_key() const {
    constexpr std::size_t kLongestLabel = 40;
    const std::size_t label = text_.substr(at_, kLongestLabel).find("PRIVATE KEY");
    if (label == std::string_view::npos) return std::nullopt;
    const std::size_t body = past("-", until("-", at_ + label));
    return Stretch{body, std::min(text_.find("-----END", body), text_.size())};
  }

  std::string_view text_;
  bool is_command_line_;
  std::string_view word_;
  std::string_view program_;    // The last one of this command that has a PasswordOption.
  std::size_t start_ = 0;       // Of the word.
  std::size_t at_ = 0;          // Just past the word.
  std::size_t option_end_ = 0;  // Of the latest value with a user, which is searched only once.
  Stretch url_;                 // From the last @ of the latest URL to its end.
};

}  // namespace

bool names_a_secret(std::string_view variable) {
  if (ends_in_one_of(variable, kSecretEndings) || variable.ends_with("_KEY")) return true;
  const auto is_part = [variable](std::string_view part) {
    const std::size_t at = variable.find(part);
    return at != std::string_view::npos && variable.substr(at + part.size()).starts_with('_');
  };
  return std::ranges::any_of(kSecretParts, is_part) && !ends_in_one_of(variable, kHarmlessEndings);
}

std::vector<Stretch> find_secret_shapes(std::string_view text) {
  return SecretScanner(text).scan();
}

}  // namespace tidemark
