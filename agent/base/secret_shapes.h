// Recognises secrets by their form alone.
#pragma once

#include <string_view>
#include <vector>

namespace tidemark {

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

}  // namespace tidemark
