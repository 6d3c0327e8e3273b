#include "gateway/http/http.h"

#include <charconv>

#include "protocol/requests.h"

namespace tidemark {

Response json_response(std::string text, unsigned status) {
  return {.status = status, .body = std::make_shared<const std::string>(std::move(text))};
}

Response error_response(unsigned status, std::string_view message) {
  return json_response(to_json(Refusal{std::string(message)}), status);
}

std::optional<std::string> percent_decoded(std::string_view text) {
  std::string decoded;
  for (auto at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
      return std::nullopt;
    decoded.append(text.substr(0, at)).push_back(static_cast<char>(byte));
    text.remove_prefix(at + 3);
  }
  return decoded.append(text);
}

}  // namespace tidemark
