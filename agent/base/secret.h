#pragma once

#include <cstdlib>
#include <string>

#include "base/result.h"

namespace tidemark {

// 256 random bits, in hexadecimal.
inline std::string new_secret() {
  std::string secret;
  for (int word = 0; word < 8; ++word) secret += fmt::format("{:08x}", arc4random());
  return secret;
}

}  // namespace tidemark
