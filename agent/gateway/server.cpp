#include "gateway/server.h"

#include <algorithm>
#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <ranges>
#include <set>

namespace tidemark {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::uint32_t kMostHeaderBytes = 16 * 1024;
constexpr std::chrono::seconds kAnswerPatience{30};
constexpr std::chrono::seconds kClientPatience{30};
constexpr std::chrono::milliseconds kAcceptPause{100};
constexpr long kMostConnections = 512;
constexpr Bytes kMostUnsent = 64 * kMiB;
// One response counts for at most this much, so that a huge one leaves room for the usual ones.
constexpr Bytes kMostCountedOfOne = 48 * kMiB;

// A connection belongs to the coroutine that serves it.
struct Connection : std::enable_shared_from_this<Connection> {
  explicit Connection(tcp::socket accepted)
      : socket(std::move(accepted)), deadline(socket.get_executor()) {}

  // Gives the client its time for one step. After that the connection closes.
  void wait_for_client() {
    deadline.expires_after(kClientPatience);
    deadline.async_wait([known = weak_from_this()](error_code cancelled) {
      if (const auto connection = known.lock(); connection && !cancelled) connection->close();
    });
  }

  void close() {
    error_code ignored;
    std::ignore = socket.close(ignored);
    deadline.cancel();
  }

  tcp::socket socket;
  asio::steady_timer deadline;
  bool waits_for_answer = false;  // While this is set, the delay is not the client's fault.
  std::shared_ptr<const std::string> sending;
};

// Keeps clients from holding more than their share. When room runs out, whoever has kept us
// waiting longest gives way, so that no number of idle or slow clients shuts out a prompt one.
class Connections {
 public:
  std::shared_ptr<Connection> admit(tcp::socket socket) {
    std::erase_if(open_, is_gone);
    if (std::ssize(open_) >= capacity_) stalest_first().front()->close();
    auto connection = std::make_shared<Connection>(std::move(socket));
    connection->wait_for_client();
    open_.push_back(connection);
    return connection;
  }

  // Closes slow readers until the responses held for them leave room for one more.
  void limit_unsent_bytes() {
    const auto sorted = stalest_first();
    std::set<const std::string*> bodies;
    Bytes unsent = 0;
    for (const auto& connection : std::views::reverse(sorted)) {
      if (!connection->sending) continue;
      if (bodies.insert(connection->sending.get()).second)
        unsent += std::min<Bytes>(connection->sending->size(), kMostCountedOfOne);
      if (unsent > kMostUnsent) connection->close();
    }
  }

 private:
  static bool is_gone(const std::weak_ptr<Connection>& known) {
    const auto connection = known.lock();
    return !connection || !connection->socket.is_open();
  }

  std::vector<std::shared_ptr<Connection>> stalest_first() {
    std::erase_if(open_, is_gone);
    std::vector<std::shared_ptr<Connection>> sorted(open_.begin(), open_.end());
    std::ranges::sort(sorted, {}, [](const std::shared_ptr<Connection>& connection) {
      return std::pair(connection->waits_for_answer, connection->deadline.expiry());
    });
    return sorted;
  }

  // Clients get half of the descriptors at most, which leaves the reporters theirs.
  long capacity_ = std::min(kMostConnections, sysconf(_SC_OPEN_MAX) / 2);
  std::vector<std::weak_ptr<Connection>> open_;
};

struct Server {
  Screen screen;
  Handler handler;
  std::optional<asio::ssl::context> tls;
  Connections connections;
};

Request plain_request(const http::request<http::string_body>& message) {
  return {.method = message.method() == http::verb::head ? "GET" : message.method_string(),
          .target = message.target(),
          .host = message[http::field::host],
          .origin = message[http::field::origin],
          .authorization = message[http::field::authorization],
          .mcp_protocol_version = message["MCP-Protocol-Version"],
          .mcp_method = message["Mcp-Method"],
          .mcp_name = message["Mcp-Name"],
          .body = message.body()};
}

Response rejection(error_code error) {
  if (error == http::error::header_limit) return error_response(431, "the headers are too long");
  if (error == http::error::body_limit) return error_response(413, "the body is too long");
  return error_response(400, "this is not an HTTP request");
}

std::string head_of(const Response& response, bool keep_alive) {
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n"
      "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n",
      response.status, std::string(http::obsolete_reason(http::int_to_status(response.status))),
      response.content_type, response.body->size(), keep_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

awaitable<Response> answer(Server& server, Connection& connection, Request request) {
  const auto response = std::make_shared<std::optional<Response>>();
  connection.deadline.expires_after(kAnswerPatience);
  server.handler(request, [&connection, awaited = std::weak_ptr(response)](Response given) {
    if (const auto slot = awaited.lock()) {
      *slot = std::move(given);
      connection.deadline.cancel();
    }
  });
  if (!*response) {
    error_code cancelled;
    connection.waits_for_answer = true;
    co_await connection.deadline.async_wait(asio::redirect_error(use_awaitable, cancelled));
    connection.waits_for_answer = false;
  }
  if (!*response) co_return error_response(504, "the daemon did not answer");
  co_return **response;
}

// Serves one request, and says whether another may follow.
template <typename Stream>
awaitable<bool> exchange(Server& server, Connection& connection, Stream& stream,
                         boost::beast::flat_buffer& unread) {
  http::request_parser<http::string_body> parser;
  parser.header_limit(kMostHeaderBytes);
  parser.body_limit(UINT64_MAX);  // The real limit is set once the headers are screened.
  error_code error;
  connection.wait_for_client();
  auto noting = asio::redirect_error(use_awaitable, error);
  co_await http::async_read_header(stream, unread, parser, noting);
  if (error && !parser.got_some()) co_return false;
  Screening screening;
  if (!error) {
    screening = server.screen(plain_request(parser.get()));
    parser.body_limit(screening.most_body);
    if (parser.content_length().value_or(0) > screening.most_body) error = http::error::body_limit;
  }
  if (!error) co_await http::async_read(stream, unread, parser, noting);

  Response response;
  if (error)
    response = screening.refusal.value_or(rejection(error));
  else
    response = co_await answer(server, connection, plain_request(parser.get()));
  const bool keep_alive = !error && parser.keep_alive();
  const std::string head = head_of(response, keep_alive);
  std::array<asio::const_buffer, 2> parts{asio::buffer(head)};
  if (parser.get().method() != http::verb::head) parts[1] = asio::buffer(*response.body);

  connection.wait_for_client();
  connection.sending = response.body;
  server.connections.limit_unsent_bytes();
  co_await asio::async_write(stream, parts, use_awaitable);
  connection.sending.reset();
  co_return keep_alive;
}

template <typename Stream>
awaitable<void> converse(Server& server, Connection& connection, Stream& stream) {
  boost::beast::flat_buffer unread(kMostHeaderBytes + Screening::kUsualBody);
  for (bool more = true; more;) more = co_await exchange(server, connection, stream, unread);
}

// Closing with input unread would reset the connection, and the client might lose our last reply.
awaitable<void> drain(tcp::socket& socket) {
  socket.shutdown(tcp::socket::shutdown_send);
  std::vector<char> discarded(4096);
  for (error_code error; !error;)
    co_await socket.async_read_some(asio::buffer(discarded),
                                    asio::redirect_error(use_awaitable, error));
}

// Whatever goes wrong with the client is thrown, which ends its connection and nothing else.
awaitable<void> serve(std::shared_ptr<Server> server, std::shared_ptr<Connection> connection) {
  tcp::socket& socket = connection->socket;
  socket.set_option(tcp::no_delay(true));
  // A client gets no buffers until it has sent something.
  co_await socket.async_wait(tcp::socket::wait_read, use_awaitable);
  if (server->tls) {
    asio::ssl::stream<tcp::socket&> stream(socket, *server->tls);
    co_await stream.async_handshake(asio::ssl::stream_base::server, use_awaitable);
    co_await converse(*server, *connection, stream);
    error_code truncated;
    co_await stream.async_shutdown(asio::redirect_error(use_awaitable, truncated));
  } else {
    co_await converse(*server, *connection, socket);
  }
  co_await drain(socket);
}

awaitable<void> accept_clients(std::shared_ptr<Server> server, tcp::acceptor listener) {
  asio::steady_timer pause(listener.get_executor());
  while (true) {
    error_code error;
    tcp::socket socket = co_await listener.async_accept(asio::redirect_error(use_awaitable, error));
    if (error) {  // Out of descriptors or memory: trying again at once would spin.
      pause.expires_after(kAcceptPause);
      co_await pause.async_wait(use_awaitable);
      continue;
    }
    asio::co_spawn(listener.get_executor(),
                   serve(server, server->connections.admit(std::move(socket))), asio::detached);
  }
}

Result<asio::ssl::context> tls_context(const TlsIdentity& identity) try {
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_session_cache_mode(context.native_handle(), SSL_SESS_CACHE_OFF);
  // OpenSSL would ask the terminal for the password of an encrypted key.
  context.set_password_callback([](std::size_t, auto) { return std::string(); });
  context.use_certificate_chain(asio::buffer(identity.certificate));
  context.use_private_key(asio::buffer(identity.key), asio::ssl::context::pem);
  if (SSL_CTX_check_private_key(context.native_handle()) != 1)
    return fail("cannot use web.tls: the key is not the certificate's");
  return context;
} catch (const boost::system::system_error& error) {
  return fail("cannot use web.tls: {}", error.code().message());
}

}  // namespace

Status serve_http(asio::io_context& loop, const std::vector<int>& listeners,
                  const std::optional<TlsIdentity>& tls, Screen screen, Handler handler) {
  const auto server = std::make_shared<Server>(Server{std::move(screen), std::move(handler)});
  if (tls) server->tls = TRY(tls_context(*tls));
  // Asio needs the family only to decode addresses, and we ask for none.
  for (const int fd : listeners)
    asio::co_spawn(loop, accept_clients(server, tcp::acceptor(loop, tcp::v4(), fd)),
                   asio::detached);
  return {};
}

}  // namespace tidemark
