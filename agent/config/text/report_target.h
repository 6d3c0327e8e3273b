// Where a host's reports are posted.
#pragma once

#include <string>

#include "base/result.h"

namespace tidemark {

// A daemon that takes our host reports.
struct ReportTarget {
  std::string url;
  std::string token;
  std::string ca_file;  // Empty to trust the system's authorities.
  bool allow_http = false;

  // Whether the URL's host is a loopback name or address.
  [[nodiscard]] bool is_local() const;
  // Refuses what would send the token across a network in the clear. No error quotes a secret.
  [[nodiscard]] Status check() const;
};

}  // namespace tidemark
