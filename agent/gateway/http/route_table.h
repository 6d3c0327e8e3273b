// The operations of operations.def that are offered over HTTP, and their OpenAPI document.
#pragma once

#include "gateway/http/schema.h"
#include "protocol/operations.h"

namespace tidemark {

// A field of a request that a caller can give.
struct Parameter {
  std::string_view name;  // In the path or the query.
  std::string_view field;
  bool is_in_path = false;
  bool is_number = false;

  [[nodiscard]] unsigned minimum() const { return field == "limit" ? 1 : 0; }
  [[nodiscard]] std::string_view help() const;
  [[nodiscard]] Json schema() const;
};

struct Route : Offer {
  std::string_view verb;
  Access access = Access::socket;
  std::string_view method;
  std::string_view path;
  std::vector<Parameter> parameters;         // Those of the path come first, in its order.
  Json (*reply_schema)(Schemas&) = nullptr;  // Null for plain text.
};

const std::vector<Route>& routes();
std::string openapi_document();

}  // namespace tidemark
