// HTTP/1.1, plain or over TLS, on sockets that already listen.
#pragma once

#include <boost/asio/io_context.hpp>

#include "gateway/http/http.h"
#include "protocol/orders.h"

namespace tidemark {

// Takes over the listeners, and serves for as long as `loop` runs.
Status serve_http(boost::asio::io_context& loop, const std::vector<int>& listeners,
                  const std::optional<TlsIdentity>& tls, Screen screen, Handler handler);

}  // namespace tidemark
