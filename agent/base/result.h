// The one way that functions here fail.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace tidemark {

// What a caller can do about an error. The API turns each kind into an HTTP status.
enum class ErrorKind : std::uint8_t {
  failed,
  invalid,
  forbidden,
  not_found,
  conflict,
  too_large,
  unavailable,  // Another try may succeed.
  cancelled
};

struct Error {
  std::string message;  // One line for the user, with no full stop.
  int code = 0;         // The errno of a system call that failed.
  ErrorKind kind = ErrorKind::failed;

  // Whether the request itself was turned down, so that repeating it would not help.
  [[nodiscard]] bool is_refusal() const {
    return kind >= ErrorKind::invalid && kind <= ErrorKind::too_large;
  }
};

template <typename T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;

template <typename... Args>
[[nodiscard]] tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

template <typename... Args>
[[nodiscard]] tl::unexpected<Error> fail(ErrorKind kind, fmt::format_string<Args...> format,
                                         Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...), 0, kind});
}

// Appends what errno says.
template <typename... Args>
[[nodiscard]] tl::unexpected<Error> fail_errno(fmt::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  return tl::unexpected(
      Error{fmt::format(format, std::forward<Args>(args)...) + ": " + std::strerror(code), code});
}

[[nodiscard]] inline tl::unexpected<Error> no_such(std::string_view what, std::string_view name) {
  return fail(ErrorKind::not_found, "there is no {} '{}'", what, name);
}

// Puts `place` before the message of an error.
template <typename T>
Result<T> within(std::string_view place, Result<T> result) {
  if (!result) result.error().message.insert(0, fmt::format("{}: ", place));
  return result;
}

// Gives that kind to an error that has none.
template <typename T>
Result<T> classified(ErrorKind kind, Result<T> result) {
  if (!result && result.error().kind == ErrorKind::failed) result.error().kind = kind;
  return result;
}

template <typename T>
T value_of(Result<T>&& result) {
  return *std::move(result);
}
template <>
inline void value_of(Status&& /*result*/) {}

}  // namespace tidemark

// Gives the value of a Result, or returns its error from the enclosing function.
#define TRY(...)                                                 \
  ({                                                             \
    auto tried = (__VA_ARGS__);                                  \
    if (!tried) return tl::unexpected(std::move(tried).error()); \
    ::tidemark::value_of(std::move(tried));                      \
  })
