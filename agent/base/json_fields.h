// How a type states its JSON form. One list of fields, beside the struct, drives writing and
// reading (base/json.h) and the API's schemas:
//
//   struct DiskUse { std::string path; std::optional<Bytes> used; };
//   JSON_FIELDS(DiskUse, path, used)
//
// A field has its member's name, less a trailing underscore. An empty optional is null. Seconds are
// a number, a Moment is ISO 8601 and an enum is its name. When read, a field that is missing or
// null keeps its default. A member `Status after_read()` may then check or adjust the value.
#pragma once

#include <boost/describe.hpp>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tidemark {

#define JSON_FIELDS(Type, ...) JSON_EXTENDS(Type, (), __VA_ARGS__)

// For a struct whose object also has the fields of its bases, which are listed in parentheses.
#define JSON_EXTENDS(Type, bases, ...)              \
  BOOST_DESCRIBE_STRUCT(Type, bases, (__VA_ARGS__)) \
  constexpr const char* json_name(const Type*) { return #Type; }

// For a struct that is an array of its fields. Within it, times and enums are numbers.
#define JSON_ROW(Type, ...)      \
  JSON_FIELDS(Type, __VA_ARGS__) \
  constexpr bool is_json_row(const Type*) { return true; }

#define JSON_ENUM(Type, ...) BOOST_DESCRIBE_ENUM(Type, __VA_ARGS__)

// An optional whose field is left out when it is empty.
template <typename Value>
struct Omittable : std::optional<Value> {
  using std::optional<Value>::optional;
  Omittable(std::optional<Value> value) : std::optional<Value>(std::move(value)) {}
};

// A list that JsonStyle::summary leaves out.
template <typename Item>
struct Detail : std::vector<Item> {
  using std::vector<Item>::operator=;
};

// A member of this type keeps the fields that its struct does not list, such as a newer writer's.
struct ExtraFields {
  std::string members;  // As within an object, each followed by a comma.
};

// JSON text that is passed on as it is.
struct RawJson {
  std::string text = "null";

  // Compares the values, whatever the order of their keys.
  bool operator==(const RawJson& other) const;
};

// RawJson that is known to hold a Value. The API's schema shows it as one.
template <typename Value>
struct Encoded : RawJson {
  using JsonForm = Value;
};

// The empty object.
struct Nothing {};
JSON_FIELDS(Nothing)

template <typename Enum>
  requires boost::describe::has_describe_enumerators<Enum>::value
const char* name_of(Enum value) {
  return boost::describe::enum_to_string(value, "");
}

template <typename Enum>
std::optional<Enum> enum_named(const std::string& name) {
  Enum value{};
  return boost::describe::enum_from_string(name.c_str(), value) ? std::optional(value)
                                                                : std::nullopt;
}

// Calls `visit` with each value of a JSON_ENUM.
template <typename Enum, typename Visit>
void for_each_enumerator(Visit visit) {
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
      [&](auto enumerator) { visit(enumerator.value); });
}

template <typename Value>
inline constexpr std::size_t kEnumerators =
    boost::mp11::mp_size<boost::describe::describe_enumerators<Value>>::value;

template <typename Object>
using FieldsOf =
    boost::describe::describe_members<std::remove_const_t<Object>,
                                      boost::describe::mod_public | boost::describe::mod_inherited>;

// Whether two structs have a field of the same name, and so cannot be written as one object.
template <typename One, typename Other>
constexpr bool share_a_field() {
  bool shared = false;
  boost::mp11::mp_for_each<FieldsOf<One>>([&](auto one) {
    boost::mp11::mp_for_each<FieldsOf<Other>>(
        [&](auto other) { shared |= std::string_view(one.name) == other.name; });
  });
  return shared;
}

// Calls `visit` with the name and the member of each field of `object`.
template <typename Object, typename Visit>
void for_each_field(Object& object, Visit visit) {
  [&]<template <typename...> typename List, typename... Field>(List<Field...>) {
    [[maybe_unused]] const auto key = [](std::string_view name) {
      return name.substr(0, name.size() - (name.ends_with('_') ? 1 : 0));
    };
    (visit(key(Field::name), object.*Field::pointer), ...);
  }(FieldsOf<Object>());
}

// The kinds of type that have a JSON form, besides numbers, text, enums and times.
template <typename T>
concept JsonStruct = boost::describe::has_describe_members<T>::value;
template <typename T>
concept JsonRow = requires(const T* row) { is_json_row(row); };
template <typename T>
concept JsonOptional = std::derived_from<T, std::optional<typename T::value_type>>;
template <typename T>
concept JsonOmittable = std::same_as<T, Omittable<typename T::value_type>>;
template <typename T>
concept JsonDetail = std::same_as<T, Detail<typename T::value_type>>;
template <typename T>
concept JsonMap = std::derived_from<typename T::value_type::first_type, std::string>;
template <typename T>
concept JsonTime = std::same_as<typename T::clock, std::chrono::system_clock>;

}  // namespace tidemark
