#include "protocol/operations.h"

namespace tidemark {
namespace {

constexpr auto kStatusOfKind = std::to_array<std::pair<ErrorKind, unsigned>>({
    {ErrorKind::invalid, 400},
    {ErrorKind::forbidden, 403},
    {ErrorKind::not_found, 404},
    {ErrorKind::conflict, 409},
    {ErrorKind::too_large, 413},
});

}  // namespace

unsigned http_status(ErrorKind kind) {
  for (const auto& [known, status] : kStatusOfKind)
    if (known == kind) return status;
  return 503;
}

ErrorKind error_kind(unsigned status) {
  for (const auto& [kind, known] : kStatusOfKind)
    if (known == status) return kind;
  return ErrorKind::unavailable;
}

}  // namespace tidemark
