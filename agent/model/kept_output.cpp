#include "model/kept_output.h"

#include "base/text.h"
#include "base/units.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

constexpr std::size_t kLongestEscape = 6;
constexpr std::size_t kLongestHead = 64;

// A piece at a time, so that nothing but the result is ever as large as the whole.
void append_escaped(std::string& json, std::string_view text) {
  while (!text.empty()) {
    std::size_t size = std::min<std::size_t>(text.size(), 64 * kKiB);
    for (int more = 0; more < 3 && size < text.size() && (text[size] & 0xc0) == 0x80; ++more)
      ++size;
    const JsonText piece(text.substr(0, size));
    json.append(piece.text(), 1, piece.text().size() - 2);
    text.remove_prefix(size);
  }
}

KeptOutput from_format_1(const Json& output) {
  const Json& out = json_field(output, "stdout");
  const Json& err = json_field(output, "stderr");
  if (!out.is_string() || !err.is_string()) return {};
  return {out.get_ref<const std::string&>(), err.get_ref<const std::string&>(),
          output.value("dropped_bytes", Bytes())};
}

}  // namespace

KeptOutput::KeptOutput(std::string_view out, std::string_view err, Bytes dropped)
    : dropped_(dropped) {
  std::string packed = fmt::format("{} {}\n", out.size(), dropped);
  const std::size_t head = packed.size();
  packed.reserve(head + out.size() + err.size());
  packed_ = std::make_shared<const std::string>(std::move(packed.append(out).append(err)));
  const std::string_view streams = std::string_view(*packed_).substr(head);
  out_ = streams.substr(0, out.size());
  err_ = streams.substr(out.size());
}

KeptOutput KeptOutput::unpack(std::string packed) {
  if (packed.starts_with('{')) return from_format_1(Json::parse(packed, nullptr, false));
  KeptOutput output;
  output.packed_ = std::make_shared<const std::string>(std::move(packed));
  const std::string_view whole = *output.packed_;
  const std::size_t end = whole.substr(0, kLongestHead).find('\n');
  if (end == std::string_view::npos) return {};
  const auto numbers = split(whole.substr(0, end));
  const std::string_view streams = whole.substr(end + 1);
  const auto out_size = numbers.size() == 2 ? to_number<std::size_t>(numbers[0]) : std::nullopt;
  if (!out_size || *out_size > streams.size()) return {};
  output.out_ = streams.substr(0, *out_size);
  output.err_ = streams.substr(*out_size);
  output.dropped_ = to_number<Bytes>(numbers[1]).value_or(0);
  return output;
}

KeptOutput KeptOutput::of_message(const Json& head, std::string body) {
  return body.empty() ? from_format_1(json_field(head, "output")) : unpack(std::move(body));
}

std::string KeptOutput::added_to(JsonText object) const {
  std::string json = std::move(object).release();
  json.reserve(json.size() + (out_.size() + err_.size()) * kLongestEscape + 2 * kLongestHead);
  json.back() = ',';
  append_escaped(json += R"("stdout":")", out_);
  append_escaped(json += R"(","stderr":")", err_);
  json += fmt::format(R"(","dropped_bytes":{}}})", dropped_);
  return json;
}

}  // namespace tidemark
