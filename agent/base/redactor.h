#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {

// The values of those variables whose names suggest a secret.
std::vector<std::string> secrets_among(const std::map<std::string, std::string>& variables);

// Replaces secrets in text: the values that it is given, and whatever has a secret's shape.
class Redactor {
 public:
  static constexpr std::size_t kShortestSecret = 4;
  static constexpr std::string_view kMark = "[redacted]";

  Redactor() = default;  // It changes nothing.
  // It also hides the secrets among `variables`.
  explicit Redactor(std::vector<std::string> secrets,
                    const std::map<std::string, std::string>& variables = {});

  // Gives the part of `text` between `from` and `to`. The rest serves to find a secret that the
  // cut runs through.
  std::string operator()(std::string_view text, std::size_t from = 0,
                         std::size_t to = std::string::npos) const;

 private:
  bool enabled_ = false;
  std::vector<std::string> secrets_;
};

}  // namespace tidemark
