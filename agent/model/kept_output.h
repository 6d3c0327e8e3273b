#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "model/json_text.h"

namespace tidemark {

// What is kept of a run's stdout and stderr. It may be 32 MiB of any bytes, which as JSON would be
// six times that, so it travels and is stored as it is. Copies share the bytes.
class KeptOutput {
 public:
  KeptOutput() = default;  // Of a run whose output was not captured.
  KeptOutput(std::string_view out, std::string_view err, Bytes dropped);
  // From packed(), or from the JSON that format 1 has in its place. Anything else is no output.
  static KeptOutput unpack(std::string packed);
  // From a message or a line of the spool: its body, or else the `output` of its head.
  static KeptOutput of_message(const Json& head, std::string body);

  explicit operator bool() const { return packed_ != nullptr; }
  [[nodiscard]] std::string_view out() const { return out_; }
  [[nodiscard]] std::string_view err() const { return err_; }
  // "SIZE_OF_STDOUT DROPPED_BYTES", a line end, and the two streams. Empty for no output.
  [[nodiscard]] std::string_view packed() const { return packed_ ? *packed_ : std::string_view(); }

  // The object, with stdout, stderr and dropped_bytes added.
  [[nodiscard]] std::string added_to(JsonText object) const;

 private:
  std::shared_ptr<const std::string> packed_;
  std::string_view out_;
  std::string_view err_;
  Bytes dropped_ = 0;
};

}  // namespace tidemark
