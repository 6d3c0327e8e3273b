// Writes and reads any type that has a JSON form: see base/json_fields.h.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <limits>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "base/json_fields.h"
#include "base/units.h"

namespace tidemark {

// A tree of JSON. It is only for what has no type of ours, such as another program's output.
using Json = nlohmann::json;

bool is_nested_deeper(std::string_view json, std::size_t levels);
// Refuses nesting deep enough to overflow a stack.
Result<Json> parse_json(std::string_view text);
enum class Charset : bool { ascii, utf8 };
// One line, which in ASCII is safe on a terminal. Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& json, Charset charset = Charset::ascii);
// The value at that path of keys, or null.
const Json& json_field(const Json& object, std::string_view key);
template <typename... Keys>
const Json& json_field(const Json& object, std::string_view key, const Keys&... more) {
  return json_field(json_field(object, key), more...);
}

enum class JsonStyle : std::uint8_t {
  whole,
  summary,  // Without Detail lists.
  bytes     // Each byte of a string is one character, so that text which is not UTF-8 survives.
};

// Writes what dump() would, with no tree in between. A DAG writes thousands of records a second.
class JsonWriter {
 public:
  explicit JsonWriter(JsonStyle style = JsonStyle::whole) : style_(style) {}

  template <typename Value>
  void write(const Value& value);
  // Adds the fields of a struct, or of a RawJson object, to the object that is open.
  template <typename Object>
  void write_fields(const Object& object);
  template <typename Value>
  void write_field(std::string_view name, const Value& value);

  void open(char bracket) { text_ += bracket; }
  void close(char bracket);
  void write_key(std::string_view key);
  void write_verbatim(std::string_view json) { (text_ += json) += ','; }

  [[nodiscard]] std::size_t size() const { return text_.size(); }
  // Takes the start of a long text. Call it between the values of an open array or object.
  std::string take_piece();
  std::string finish();

 private:
  template <typename Compound>
  void write_compound(const Compound& value);
  void write_text(std::string_view text);
  void write_number(double number);
  void write_name(std::string_view plain);
  void splice_fields(std::string_view object);

  std::string text_;
  JsonStyle style_;
  bool in_row_ = false;
};

// One value within a parsed text. A value of the wrong type throws; JsonDocument::as() catches it.
class JsonReader {
 public:
  using Visit = std::function<void(const std::string& key, const JsonReader& value)>;

  JsonReader(const Json& value, JsonStyle style) : value_(&value), style_(style) {}

  template <typename Value>
  void read(Value& value) const;

  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_number() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] std::optional<JsonReader> member(std::string_view key) const;
  [[nodiscard]] std::string text() const;
  // Any number: a sum that we stored must be readable, however large it has grown.
  [[nodiscard]] double number() const;
  [[nodiscard]] std::string json() const;
  // `complaint` follows the path of the value, as in "must be a list".
  [[noreturn]] void refuse(std::string_view complaint) const;

 private:
  template <typename Value>
  void read_plain(Value& value) const;
  template <typename Value>
  void read_unless_null(Value& value) const;
  template <typename Object>
  void read_struct(Object& object) const;
  template <typename List>
  void read_list(List& list) const;

  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::uint64_t most) const;
  [[nodiscard]] Moment time() const;
  [[nodiscard]] std::size_t length() const;
  [[nodiscard]] JsonReader item(std::size_t index, bool of_row = false) const;
  [[nodiscard]] JsonReader child(const Json& value, std::string_view key) const;
  [[nodiscard]] std::string path() const;
  void for_each_member(const Visit& visit) const;
  [[nodiscard]] ExtraFields fields_besides(std::span<const std::string_view> known) const;
  void require_object() const;
  void require(const Status& checked) const;

  const Json* value_;
  JsonStyle style_;
  bool in_row_ = false;
  const JsonReader* parent_ = nullptr;
  std::string_view key_;  // If it is empty, the value is item `index_` of its parent.
  std::size_t index_ = 0;
};

// A parsed text, which can be read as several types. Copies share it.
class JsonDocument {
 public:
  static Result<JsonDocument> parse(std::string_view text, JsonStyle style = JsonStyle::whole);

  [[nodiscard]] JsonReader root() const { return {*tree_, style_}; }

  // An error names the field, as in "reading.slots must be an object".
  template <typename Value>
  [[nodiscard]] Result<Value> as() const {
    Value value{};
    TRY(catching([&] { root().read(value); }));
    return value;
  }

 private:
  static Status catching(const std::function<void()>& read);

  std::shared_ptr<const Json> tree_;
  JsonStyle style_ = JsonStyle::whole;
};

template <typename Value>
std::string to_json(const Value& value, JsonStyle style = JsonStyle::whole) {
  JsonWriter writer(style);
  writer.write(value);
  return writer.finish();
}

template <typename Value>
Result<Value> from_json(std::string_view text, JsonStyle style = JsonStyle::whole) {
  return TRY(JsonDocument::parse(text, style)).template as<Value>();
}

// Gives the fields of `object` to a struct that does not list them.
template <typename Object>
void add_extra_fields(ExtraFields& extra, const Object& object) {
  const std::string text = to_json(object);
  if (text.size() > 2) extra.members.append(text, 1, text.size() - 2) += ',';
}

// One object with the fields of all the parts.
template <typename... Parts>
std::string merged_json(const Parts&... parts) {
  JsonWriter writer;
  writer.open('{');
  (writer.write_fields(parts), ...);
  writer.close('}');
  return writer.finish();
}

template <typename Value>
void JsonWriter::write(const Value& value) {
  if constexpr (requires { value.write_json(*this); }) {
    value.write_json(*this);
  } else if constexpr (std::derived_from<Value, RawJson>) {
    write_verbatim(value.text);
  } else if constexpr (JsonOptional<Value>) {
    value ? write(*value) : write_verbatim("null");
  } else if constexpr (std::same_as<Value, bool>) {
    write_verbatim(value ? "true" : "false");
  } else if constexpr (std::integral<Value>) {
    const fmt::format_int digits(value);
    write_verbatim({digits.data(), digits.size()});
  } else if constexpr (std::floating_point<Value>) {
    write_number(value);
  } else if constexpr (std::same_as<Value, Seconds>) {
    write_number(rounded(value.count(), 1e6));
  } else if constexpr (JsonTime<Value>) {
    in_row_ ? write_number(unix_time(value)) : write_text(iso_8601(value));
  } else if constexpr (std::is_enum_v<Value>) {
    in_row_ ? write(static_cast<int>(value)) : write_text(name_of(value));
  } else if constexpr (std::convertible_to<Value, std::string_view>) {
    write_text(value);
  } else {
    write_compound(value);
  }
}

template <typename Compound>
void JsonWriter::write_compound(const Compound& value) {
  if constexpr (JsonRow<Compound>) {
    const bool was_in_row = std::exchange(in_row_, true);
    open('[');
    for_each_field(value, [&](std::string_view, const auto& field) { this->write(field); });
    close(']');
    in_row_ = was_in_row;
  } else if constexpr (JsonStruct<Compound>) {
    open('{');
    write_fields(value);
    close('}');
  } else if constexpr (JsonMap<Compound>) {
    open('{');
    for (const auto& [key, item] : value) {
      write_key(key);
      write(item);
    }
    close('}');
  } else {
    open('[');
    for (const auto& item : value) write(item);
    close(']');
  }
}

template <typename Object>
void JsonWriter::write_fields(const Object& object) {
  if constexpr (std::derived_from<Object, RawJson>)
    splice_fields(object.text);
  else
    for_each_field(object,
                   [&](std::string_view name, const auto& field) { write_field(name, field); });
}

template <typename Value>
void JsonWriter::write_field(std::string_view name, const Value& value) {
  if constexpr (std::same_as<Value, ExtraFields>) {
    text_ += value.members;
  } else if constexpr (JsonOmittable<Value>) {
    if (value) write_field(name, *value);
  } else if (!JsonDetail<Value> || style_ != JsonStyle::summary) {
    write_name(name);
    write(value);
  }
}

template <typename Value>
void JsonReader::read(Value& value) const {
  if constexpr (requires { value.read_json(*this); })
    value.read_json(*this);
  else if constexpr (JsonOptional<Value>)
    is_null() ? value.reset() : read(value.emplace(typename Value::value_type{}));
  else
    read_plain(value);
  if constexpr (requires { value.after_read(); }) require(value.after_read());
}

template <typename Value>
void JsonReader::read_plain(Value& value) const {
  if constexpr (std::derived_from<Value, RawJson>) {
    value.text = json();
  } else if constexpr (std::same_as<Value, bool>) {
    value = flag();
  } else if constexpr (std::integral<Value>) {
    value = static_cast<Value>(
        integer(std::numeric_limits<Value>::min(), std::numeric_limits<Value>::max()));
  } else if constexpr (std::floating_point<Value> || std::same_as<Value, Seconds>) {
    value = Value(number());
  } else if constexpr (JsonTime<Value>) {
    value = std::chrono::time_point_cast<typename Value::duration>(time());
  } else if constexpr (std::is_enum_v<Value>) {
    const auto known = is_number() ? static_cast<Value>(integer(0, kEnumerators<Value> - 1))
                                   : enum_named<Value>(text());
    if (!known) refuse("is not one of its known values");
    value = *known;
  } else if constexpr (std::same_as<Value, std::string>) {
    value = text();
  } else if constexpr (JsonStruct<Value>) {
    read_struct(value);
  } else {
    read_list(value);
  }
}

template <typename Value>
void JsonReader::read_unless_null(Value& value) const {
  if (!is_null())
    read(value);
  else if constexpr (JsonOmittable<Value> &&
                     requires { requires JsonOptional<typename Value::value_type>; })
    value.emplace();
}

template <typename Object>
void JsonReader::read_struct(Object& object) const {
  if constexpr (JsonRow<Object>) {
    std::size_t index = 0;
    for_each_field(object, [&](std::string_view, auto& field) {
      if (index < length()) item(index++, true).read_unless_null(field);
    });
  } else {
    require_object();
    for_each_field(object, [&]<typename Field>(std::string_view name, Field& field) {
      if constexpr (std::same_as<Field, ExtraFields>) {
        std::vector<std::string_view> known;
        for_each_field(object, [&]<typename Other>(std::string_view other, const Other&) {
          if (!std::same_as<Other, ExtraFields>) known.push_back(other);
        });
        field = fields_besides(known);
      } else if (const auto given = member(name)) {
        given->read_unless_null(field);
      }
    });
  }
}

template <typename List>
void JsonReader::read_list(List& list) const {
  using Item = List::value_type;
  if constexpr (JsonMap<List>) {
    list.clear();
    for_each_member([&](const std::string& key, const JsonReader& given) {
      typename Item::second_type value{};
      given.read_unless_null(value);
      if (!given.is_null() || JsonOptional<decltype(value)>)
        list.insert(list.end(), {key, std::move(value)});
    });
  } else if constexpr (requires { list.clear(); }) {
    list.clear();
    for (std::size_t index = 0; index < length(); ++index) {
      Item value{};
      item(index).read(value);
      list.insert(list.end(), std::move(value));
    }
  } else {
    for (std::size_t index = 0; index < std::min(length(), list.size()); ++index)
      item(index).read(list[index]);
  }
}

}  // namespace tidemark
