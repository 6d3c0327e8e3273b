// The one way that functions here fail.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace tidemark {

struct Error {
  std::string message;  // One line for the user, with no full stop.
  int code = 0;         // An errno, where there is one.
};

template <typename T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;

template <typename... Args>
[[nodiscard]] tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

// Appends what errno says.
template <typename... Args>
[[nodiscard]] tl::unexpected<Error> fail_errno(fmt::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  return tl::unexpected(
      Error{fmt::format(format, std::forward<Args>(args)...) + ": " + std::strerror(code), code});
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
