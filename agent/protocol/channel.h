#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "protocol/framing.h"

namespace tidemark {

// Messages both ways over a Unix stream socket. No call blocks.
class Channel {
 public:
  // From a peer that is not trusted, only small messages are taken, and no descriptors.
  enum class Trust : bool { none, full };

  Channel(Fd socket, Trust trust)
      : socket_(std::move(socket)), trust_(trust), reader_(trust == Trust::full) {}

  [[nodiscard]] int fd() const { return socket_.get(); }

  void queue(Frame frame);
  // Sends what it can. `descriptors` go with the first byte, if any byte goes.
  Status flush(const std::vector<int>& descriptors = {});
  [[nodiscard]] Bytes unsent() const { return unsent_bytes_; }
  [[nodiscard]] bool has_unsent() const { return unsent() > 0; }

  // Reads what has arrived. The end of the stream is an error.
  Status fill();
  // The next whole message. An error means that the peer does not speak the protocol.
  Result<std::optional<Message>> take() { return reader_.take(); }
  [[nodiscard]] bool may_hold_message() const { return reader_.may_hold_message(); }
  std::vector<Fd> take_descriptors() { return std::exchange(descriptors_, {}); }

 private:
  Status send_first(const std::vector<int>& descriptors);

  Fd socket_;
  Trust trust_;
  std::deque<std::string> unsent_;  // In pieces, so that a large body is never copied.
  std::size_t sent_ = 0;            // How much of the first piece has gone.
  Bytes unsent_bytes_ = 0;
  FrameReader reader_;
  std::vector<Fd> descriptors_;
};

Result<sockaddr_un> socket_address(const std::string& path);
Result<Fd> connect_to(const std::string& path);
Result<ucred> peer_of(int socket);

}  // namespace tidemark
