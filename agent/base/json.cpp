#include "base/json.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace tidemark {
namespace {

constexpr std::size_t kDeepestJson = 32;
constexpr std::size_t kLongestEscape = 6;
// Text is escaped a piece at a time, so that nothing but the result is as large as the whole.
constexpr std::size_t kPieceOfText = 64 * kKiB;

struct JsonMismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Appends the first piece of `text`, escaped. Gives the size of that piece.
std::size_t append_escaped_piece(std::string& json, std::string_view text) {
  std::size_t size = std::min(text.size(), kPieceOfText);
  for (int more = 0; more < 3 && size < text.size() && (text[size] & 0xc0) == 0x80; ++more) ++size;
  const std::string quoted = dump(text.substr(0, size));
  json.append(quoted, 1, quoted.size() - 2);
  return size;
}

void append_escaped_byte(std::string& json, unsigned char byte) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kDigits = "0123456789abcdef";
  if (const std::size_t place = kSpecial.find(static_cast<char>(byte));
      place != std::string_view::npos)
    (json += '\\') += R"("\bfnrt)"[place];
  else
    json.append({'\\', 'u', '0', '0', kDigits[byte / 16], kDigits[byte % 16]});
}

// Undoes JsonStyle::bytes.
std::string as_bytes(std::string_view utf8) {
  std::string bytes;
  for (const char letter : utf8)
    if ((letter & 0xc0) == 0x80 && !bytes.empty())
      bytes.back() = static_cast<char>(bytes.back() << 6 | (letter & 0x3f));
    else
      bytes += letter;
  return bytes;
}

}  // namespace

bool is_nested_deeper(std::string_view json, std::size_t levels) {
  std::size_t depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < json.size() && depth <= levels; ++i) {
    const char letter = json[i];
    if (letter == '\\') ++i;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == '{' || letter == '[') ++depth;
    if ((letter == '}' || letter == ']') && depth > 0) --depth;
  }
  return depth > levels;
}

Result<Json> parse_json(std::string_view text) {
  if (is_nested_deeper(text, kDeepestJson))
    return fail(ErrorKind::invalid, "the JSON is nested too deeply");
  // The parser's own message would quote the text, secrets and all.
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) return fail(ErrorKind::invalid, "that is not JSON");
  return json;
}

std::string dump(const Json& json, Charset charset) {
  return json.dump(-1, ' ', charset == Charset::ascii, Json::error_handler_t::replace);
}

const Json& json_field(const Json& object, std::string_view key) {
  static const Json kNothing;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNothing;
}

bool RawJson::operator==(const RawJson& other) const {
  return text == other.text || Json::parse(text) == Json::parse(other.text);
}

// Every value is written with a comma after it, and the last one's is dropped here.
void JsonWriter::close(char bracket) {
  if (text_.ends_with(',')) text_.pop_back();
  (text_ += bracket) += ',';
}

std::string JsonWriter::take_piece() {
  text_.pop_back();
  return std::exchange(text_, ",");
}

std::string JsonWriter::finish() {
  text_.pop_back();
  return std::move(text_);
}

void JsonWriter::write_name(std::string_view plain) { ((text_ += '"') += plain) += "\":"; }

void JsonWriter::write_key(std::string_view key) {
  write_text(key);
  text_.back() = ':';
}

void JsonWriter::splice_fields(std::string_view object) {
  if (object.size() > 2) write_verbatim(object.substr(1, object.size() - 2));
}

void JsonWriter::write_text(std::string_view text) {
  const auto needs_escape = [](unsigned char byte) {
    return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
  };
  // Pages that are never written cost nothing, and growing would copy those that were.
  if (text.size() > kPieceOfText) text_.reserve(text_.size() + text.size() * kLongestEscape + kKiB);
  text_ += '"';
  while (true) {
    const std::size_t plain = std::ranges::find_if(text, needs_escape) - text.begin();
    text_ += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    if (const auto byte = static_cast<unsigned char>(text.front());
        byte < 0x80 || style_ == JsonStyle::bytes) {
      append_escaped_byte(text_, byte);
      text.remove_prefix(1);
    } else {
      text.remove_prefix(append_escaped_piece(text_, text));
    }
  }
  text_ += "\",";
}

void JsonWriter::write_number(double number) {
  constexpr double kLargestFixed = 1e15;
  if (!std::isfinite(number)) return write_verbatim("null");
  const bool fixed = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < kLargestFixed);
  std::array<char, 32> digits{};
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, format).ptr);
  text_ += fixed && number == std::trunc(number) ? ".0," : ",";
}

bool JsonReader::is_null() const { return value_->is_null(); }
bool JsonReader::is_number() const { return value_->is_number(); }
bool JsonReader::is_object() const { return value_->is_object(); }
std::string JsonReader::json() const { return dump(*value_); }

JsonReader JsonReader::child(const Json& value, std::string_view key) const {
  JsonReader inner(value, style_);
  inner.in_row_ = in_row_;
  inner.parent_ = this;
  inner.key_ = key;
  return inner;
}

JsonReader JsonReader::item(std::size_t index, bool of_row) const {
  JsonReader inner = child((*value_)[index], {});
  inner.index_ = index;
  inner.in_row_ |= of_row;
  return inner;
}

std::optional<JsonReader> JsonReader::member(std::string_view key) const {
  const auto found = value_->find(key);
  return found != value_->end() ? std::optional(child(*found, key)) : std::nullopt;
}

void JsonReader::for_each_member(const Visit& visit) const {
  require_object();
  for (const auto& [key, value] : value_->get_ref<const Json::object_t&>())
    visit(style_ == JsonStyle::bytes ? as_bytes(key) : key, child(value, key));
}

ExtraFields JsonReader::fields_besides(std::span<const std::string_view> known) const {
  ExtraFields extra;
  for_each_member([&](const std::string& key, const JsonReader& value) {
    if (std::ranges::find(known, key) == known.end())
      extra.members += fmt::format("{}:{},", dump(key), value.json());
  });
  return extra;
}

std::string JsonReader::path() const {
  std::string path;
  for (const JsonReader* step = this; step->parent_ != nullptr; step = step->parent_)
    path.insert(0, step->key_.empty() ? fmt::format("[{}]", step->index_)
                                      : '.' + printable(step->key_, 60));
  return path.substr(path.starts_with('.') ? 1 : 0);
}

void JsonReader::refuse(std::string_view complaint) const {
  throw JsonMismatch(fmt::format("{} {}", parent_ != nullptr ? path() : "the JSON", complaint));
}

void JsonReader::require(const Status& checked) const {
  if (!checked)
    throw JsonMismatch((parent_ != nullptr ? path() + ": " : "") + checked.error().message);
}

void JsonReader::require_object() const {
  if (!is_object()) refuse("must be a JSON object");
}

std::size_t JsonReader::length() const {
  if (!value_->is_array()) refuse("must be a list");
  return value_->size();
}

bool JsonReader::flag() const {
  if (!value_->is_boolean()) refuse("must be true or false");
  return value_->get<bool>();
}

std::string JsonReader::text() const {
  if (!value_->is_string()) refuse("must be a string");
  const auto& utf8 = value_->get_ref<const std::string&>();
  return style_ == JsonStyle::bytes ? as_bytes(utf8) : utf8;
}

double JsonReader::number() const {
  if (!is_number()) refuse("must be a number");
  return value_->get<double>();
}

// The result has the bits of an unsigned value that is too large for it.
std::int64_t JsonReader::integer(std::int64_t least, std::uint64_t most) const {
  const double real = is_number() ? value_->get<double>() : 0.5;
  const bool is_whole =
      value_->is_number_integer() || (real == std::trunc(real) && std::abs(real) <= 1e18);
  if (!is_whole ||
      (real < 0 ? value_->get<std::int64_t>() < least : value_->get<std::uint64_t>() > most))
    refuse(fmt::format("must be a whole number from {} to {}", least, most));
  return value_->get<std::int64_t>();
}

Moment JsonReader::time() const {
  if (is_number() && (in_row_ || (*value_ > 0 && *value_ < UINT32_MAX)))
    return from_unix_time(number());
  const auto time = value_->is_string() ? parse_iso_8601(text()) : std::nullopt;
  if (!time) refuse("must be Unix seconds, or a time with its zone like 2027-01-31T04:00:00Z");
  return *time;
}

Result<JsonDocument> JsonDocument::parse(std::string_view text, JsonStyle style) {
  JsonDocument document;
  document.tree_ = std::make_shared<const Json>(TRY(parse_json(text)));
  document.style_ = style;
  return document;
}

Status JsonDocument::catching(const std::function<void()>& read) try {
  read();
  return {};
} catch (const JsonMismatch& mismatch) {
  return fail(ErrorKind::invalid, "{}", mismatch.what());
}

}  // namespace tidemark
