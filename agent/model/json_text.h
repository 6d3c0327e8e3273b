// JSON that is written straight as text. A record takes a tenth of the time that it takes to build
// and dump as a tree, and a DAG writes one for each of thousands of tasks a second.
#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/json.h"

namespace tidemark {

// The text of one value, as dump() would give it. What is empty is null.
class JsonText {
 public:
  struct Member;

  JsonText() : text_("null") {}
  JsonText(std::string_view string);
  JsonText(const char* string) : JsonText(std::string_view(string)) {}
  JsonText(const std::string& string) : JsonText(std::string_view(string)) {}
  JsonText(bool flag) : text_(flag ? "true" : "false") {}
  JsonText(std::integral auto number) : text_(std::to_string(number)) {}
  JsonText(double number);
  JsonText(Seconds time) : JsonText(rounded(time.count(), 1e6)) {}
  JsonText(std::chrono::system_clock::time_point time) : JsonText(iso_8601(time)) {}
  JsonText(const Amounts& amounts);
  JsonText(const std::vector<std::string>& strings) : JsonText(array(strings)) {}
  template <typename Value>
  JsonText(const std::optional<Value>& value) : JsonText(value ? JsonText(*value) : JsonText()) {}

  static JsonText object(std::initializer_list<Member> members);
  static JsonText of(const Json& tree) {
    return tree.is_null() ? JsonText() : verbatim(dump(tree));
  }
  // `text` is JSON already.
  static JsonText verbatim(std::string text);
  static JsonText unless_empty(std::string_view string) {
    return string.empty() ? JsonText() : JsonText(string);
  }
  template <typename Range, typename Projection = std::identity>
  static JsonText array(const Range& items, const Projection& project = {}) {
    JsonText list = verbatim("[");
    for (const auto& item : items) (list.text_ += JsonText(project(item)).text_) += ',';
    list.close(']');
    return list;
  }

  // To an object.
  void add(std::initializer_list<Member> members);
  // The members of another, which has none of the same keys.
  void add_all(const JsonText& object);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::string release() && { return std::move(text_); }
  [[nodiscard]] Json parsed() const { return Json::parse(text_); }

 private:
  void close(char bracket);

  std::string text_;
};

struct JsonText::Member {
  std::string_view key;  // It needs no escapes.
  JsonText value;
};

// What to_json() gives.
JsonText record_text(const RunRecord& record);

}  // namespace tidemark
