#include "protocol/channel.h"

#include <array>

#include "base/units.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostUntrustedBytes = kMiB;
constexpr std::size_t kLargestRead = 64 * kKiB;
constexpr std::size_t kLargestBodyToCopy = 64 * kKiB;

struct DescriptorBuffer {
  static constexpr std::size_t kCapacity = 32;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kCapacity * sizeof(int))> bytes{};
};

}  // namespace

void Channel::queue(Frame frame) {
  unsent_bytes_ += frame.line.size() + frame.body.size();
  unsent_.push_back(std::move(frame.line));
  if (frame.body.size() <= kLargestBodyToCopy)
    unsent_.back() += frame.body;
  else
    unsent_.push_back(std::move(frame.body));
}

Status Channel::flush(const std::vector<int>& descriptors) {
  for (bool is_first = true; !unsent_.empty(); is_first = false) {
    TRY(send_first(is_first ? descriptors : std::vector<int>()));
    if (sent_ < unsent_.front().size()) break;
    unsent_.pop_front();
    sent_ = 0;
  }
  return {};
}

Status Channel::send_first(const std::vector<int>& descriptors) {
  iovec rest{unsent_.front().data() + sent_, unsent_.front().size() - sent_};
  msghdr message{.msg_iov = &rest, .msg_iovlen = 1};
  DescriptorBuffer control;
  if (const std::size_t bytes = descriptors.size() * sizeof(int); bytes > 0) {
    if (descriptors.size() > DescriptorBuffer::kCapacity)
      return fail("too many descriptors to send");
    message.msg_control = control.bytes.data();
    message.msg_controllen = CMSG_SPACE(bytes);
    auto* header = new (control.bytes.data()) cmsghdr{CMSG_LEN(bytes), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), descriptors.data(), bytes);
  }
  const ssize_t sent = sendmsg(fd(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0) return errno == EAGAIN ? Status() : fail_errno("the connection broke");
  sent_ += sent;
  unsent_bytes_ -= sent;
  return {};
}

Status Channel::fill() {
  std::array<char, kLargestRead> chunk;
  iovec into{chunk.data(), chunk.size()};
  DescriptorBuffer control;
  msghdr message{.msg_iov = &into,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = trust_ == Trust::full ? control.bytes.size() : 0};
  const ssize_t count = recvmsg(fd(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count < 0) return errno == EAGAIN ? Status() : fail_errno("the connection broke");
  if (count == 0) return fail("the connection was closed");
  reader_.append({chunk.data(), static_cast<std::size_t>(count)});
  if (cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    const auto* passed = reinterpret_cast<const int*>(CMSG_DATA(header));
    for (std::size_t i = 0; i < (header->cmsg_len - CMSG_LEN(0)) / sizeof(int); ++i)
      descriptors_.emplace_back(passed[i]);
  }
  if (trust_ == Trust::none && reader_.unread() > kMostUntrustedBytes)
    return fail("a message is over {}", format_size(kMostUntrustedBytes));
  return {};
}

Result<sockaddr_un> socket_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    return fail("the socket's path is over {} bytes: {}", sizeof address.sun_path - 1, path);
  path.copy(address.sun_path, path.size());
  return address;
}

Result<Fd> connect_to(const std::string& path) {
  const sockaddr_un address = TRY(socket_address(path));
  Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return fail_errno("no daemon answers at {}", path);
  return connection;
}

Result<ucred> peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    return fail_errno("cannot tell who is connected");
  return peer;
}

}  // namespace tidemark
