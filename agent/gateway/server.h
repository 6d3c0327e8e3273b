// HTTP/1.1, plain or over TLS, on sockets that already listen.
#pragma once

#include <optional>
#include <vector>

#include "base/result.h"
#include "gateway/http/http.h"
#include "protocol/orders.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace tidemark {

// Both are PEM text. The certificate may be followed by its chain.

// Takes over the listeners, and serves for as long as `loop` runs.
Status serve_http(boost::asio::io_context& loop, const std::vector<int>& listeners,
                  const std::optional<TlsIdentity>& tls, Screen screen, Handler handler);

}  // namespace tidemark
