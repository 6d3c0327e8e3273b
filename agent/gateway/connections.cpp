#include "gateway/connections.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/units.h"

namespace tidemark {
namespace {

constexpr std::chrono::seconds kClientPatience{30};
constexpr long kMostConnections = 512;
constexpr Bytes kMostUnsent = 64 * kMiB;
// So that a response of any size leaves room for the usual ones beside it.
constexpr Bytes kMostCountedOfOne = 48 * kMiB;

bool is_gone(const std::weak_ptr<Connection>& known) {
  const auto connection = known.lock();
  return !connection || !connection->socket.is_open();
}

}  // namespace

void Connection::wait_for_client() {
  deadline.expires_after(kClientPatience);
  deadline.async_wait([known = weak_from_this()](boost::system::error_code cancelled) {
    if (const auto connection = known.lock(); connection && !cancelled) connection->close();
  });
}

void Connection::close() {
  boost::system::error_code ignored;
  std::ignore = socket.close(ignored);
  deadline.cancel();
}

Connections::Connections() : capacity_(std::min(kMostConnections, sysconf(_SC_OPEN_MAX) / 2)) {}

std::vector<std::shared_ptr<Connection>> Connections::stalest_first() {
  std::erase_if(open_, is_gone);
  std::vector<std::shared_ptr<Connection>> sorted(open_.begin(), open_.end());
  std::ranges::sort(sorted, {}, [](const std::shared_ptr<Connection>& connection) {
    return std::pair(connection->waits_for_answer, connection->deadline.expiry());
  });
  return sorted;
}

std::shared_ptr<Connection> Connections::admit(boost::asio::ip::tcp::socket socket) {
  std::erase_if(open_, is_gone);
  if (open_.size() >= capacity_) stalest_first().front()->close();
  auto connection = std::make_shared<Connection>(std::move(socket));
  connection->wait_for_client();
  open_.push_back(connection);
  return connection;
}

void Connections::limit_unsent_bytes() {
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

}  // namespace tidemark
