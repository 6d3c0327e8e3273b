#include <array>

#include "fuzz/targets.h"
#include "protocol/channel.h"

namespace tidemark::fuzz {
namespace {

struct Heard {
  std::vector<std::pair<std::string, std::string>> messages;
  bool refused = false;

  bool operator==(const Heard&) const = default;
};

std::pair<Channel, Channel> connected_channels() {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  return {Channel(Fd(ends[0]), Channel::Trust::full), Channel(Fd(ends[1]), Channel::Trust::none)};
}

void listen_to(Channel& channel, Heard& heard) {
  require(channel.fill().has_value());
  while (true) {
    const auto message = channel.take();
    heard.refused = !accepted(message);
    if (heard.refused || !*message) return;
    heard.messages.emplace_back((*message)->content.root().json(), (*message)->body);
  }
}

Heard hear_in_pieces(std::string_view bytes, std::size_t piece) {
  auto [sender, receiver] = connected_channels();
  Heard heard;
  for (std::size_t at = 0; at < bytes.size() && !heard.refused; at += piece) {
    require(write_all(sender.fd(), bytes.substr(at, piece)).has_value());
    listen_to(receiver, heard);
  }
  return heard;
}

}  // namespace

void framing(std::string_view input) {
  if (input.empty()) return;
  require(hear_in_pieces(input, input.size()) == hear_in_pieces(input, 1 + input.size() / 7));

  auto [sender, receiver] = connected_channels();
  sender.queue(Frame::of({.tell = std::string(input)}, Nothing(), std::string(input)));
  require(sender.flush().has_value());
  Heard heard;
  listen_to(receiver, heard);
  require(!heard.refused && heard.messages.size() == 1 && heard.messages[0].second == input);
}

}  // namespace tidemark::fuzz
