// Finds secrets, by their value or by their form alone, and hides them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {

// A range of bytes in a text.
struct Stretch {
  std::size_t from = 0;
  std::size_t to = 0;
};

// White space, and the NUL that ends each argument of a command line.
inline constexpr std::string_view kBlanksAndNul{" \t\r\n\0", 5};

// Whether the name of an environment variable suggests that its value is a secret.
bool names_a_secret(std::string_view variable);

// The passwords, tokens and keys in output or in a command line, in order. It takes linear time.
std::vector<Stretch> find_secret_shapes(std::string_view text);

// Whether that variable holds a secret that is long enough to look for.
bool holds_secret(std::string_view name, std::string_view value);

// Shortens text that has yet to be redacted, and marks the cut with an ellipsis. The word that the
// cut runs through is left out, since part of a secret cannot be recognised.
std::string cut_at_word(std::string_view text, std::size_t most_bytes);

// Replaces secrets in text: the values that it is given, and whatever has a secret's shape.
class Redactor {
 public:
  static constexpr std::size_t kShortestSecret = 4;
  static constexpr std::string_view kMark = "[redacted]";

  Redactor() = default;  // Redaction turned off: it hides nothing, whatever is added.
  // Hides `secrets`, and the values of the variables whose names suggest a secret.
  explicit Redactor(const std::vector<std::string>& secrets,
                    const std::map<std::string, std::string>& variables = {});

  void add(const std::vector<std::string>& secrets);
  void add_variables(const std::map<std::string, std::string>& variables);
  // Adds the secrets that are found in a command, since it may print them without their context.
  void add_from_command(std::span<const std::string> command);

  // Gives the part of `text` between `from` and `to`. The rest serves to find a secret that the
  // cut runs through.
  std::string operator()(std::string_view text, std::size_t from = 0,
                         std::size_t to = std::string::npos) const;
  [[nodiscard]] std::vector<std::string> arguments(std::span<const std::string> command) const;
  // A process's arguments, which NULs may separate, as one line.
  [[nodiscard]] std::string command_line(std::string_view arguments) const;

  // A copy that also hides the secrets in that command, or nothing if the command has none.
  [[nodiscard]] std::optional<Redactor> widened_for(std::span<const std::string> command) const;

 private:
  [[nodiscard]] std::vector<Stretch> find_known(std::string_view text) const;
  // `searched` is `text` as the known secrets are looked for in it.
  [[nodiscard]] std::string hide(std::string_view text, std::string_view searched,
                                 Stretch shown) const;
  [[nodiscard]] std::string hide_in_arguments(std::string_view arguments) const;

  bool enabled_ = false;
  std::set<std::string> secrets_;
};

}  // namespace tidemark
