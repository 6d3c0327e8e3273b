// HTTP/1.1, plain or over TLS, on sockets that already listen.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "gateway/http/http.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace tidemark {

// Both are PEM text. The certificate may be followed by its chain.
struct TlsIdentity {
  std::string certificate;
  std::string key;
};

// Takes over the listeners, and serves for as long as `loop` runs.
Status serve_http(boost::asio::io_context& loop, const std::vector<int>& listeners,
                  const std::optional<TlsIdentity>& tls, Screen screen, Handler handler);

}  // namespace tidemark
