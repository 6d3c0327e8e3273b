#include "protocol/framing.h"

namespace tidemark {

// Passes over empty lines, which a spool has between its messages.
Status FrameReader::take_line() {
  unread_.erase(0, unread_.find_first_not_of('\n'));
  const auto end = unread_.find('\n', searched_);
  searched_ = end == std::string::npos ? unread_.size() : 0;
  if (end == std::string::npos) return {};
  auto parsed = JsonDocument::parse(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + 1);
  const JsonDocument content = TRY(std::move(parsed));
  arriving_ = Message{TRY(content.as<Envelope>()), content};
  return {};
}

Result<std::optional<Message>> FrameReader::take() {
  if (!arriving_) TRY(take_line());
  if (!arriving_) return std::nullopt;
  const Bytes bytes = arriving_->bytes.value_or(0);
  if (unread_.size() < bytes) {
    if (expects_large_ && bytes < kGiB) unread_.reserve(bytes + kMiB);
    return std::nullopt;
  }
  if (bytes > unread_.size() / 2) {
    arriving_->body = std::exchange(unread_, unread_.substr(bytes));
    arriving_->body.resize(bytes);
  } else {
    arriving_->body = unread_.substr(0, bytes);
    unread_.erase(0, bytes);
  }
  if (unread_.empty()) unread_.shrink_to_fit();
  return std::exchange(arriving_, std::nullopt);
}

}  // namespace tidemark
