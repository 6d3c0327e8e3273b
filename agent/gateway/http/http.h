// Requests and responses, apart from how they travel.
#pragma once

#include <functional>
#include <memory>

#include "base/json.h"
#include "protocol/requests.h"

namespace tidemark {

// A header that was not sent is empty.
struct Request {
  std::string method;
  std::string target;
  std::string host;
  std::string origin;
  std::string authorization;
  std::string mcp_protocol_version;
  std::string mcp_method;
  std::string mcp_name;
  std::string body;
  Instant time = now();  // All checks use this, so that no session expires between two.
};

struct Response {
  unsigned status = 200;
  // Shared, since one large answer may go to many scrapers.
  std::shared_ptr<const std::string> body = std::make_shared<const std::string>();
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
};

// A handler calls its Responder exactly once, before it returns or later.
using Responder = std::function<void(Response)>;
using Handler = std::function<void(const Request&, Responder)>;

// What a request's headers alone decide, so that only those who may send a large body can.
struct Screening {
  static constexpr std::size_t kUsualBody = 16 * 1024;

  std::size_t most_body = kUsualBody;
  std::optional<Response> refusal;
};
using Screen = std::function<Screening(const Request&)>;

inline Response json_response(std::string text, unsigned status = 200) {
  return {.status = status, .body = std::make_shared<const std::string>(std::move(text))};
}

inline Response error_response(unsigned status, std::string_view message) {
  return json_response(to_json(Refusal{std::string(message)}), status);
}

}  // namespace tidemark
