// The dashboard's sign-in links, and the sessions that they open.
#pragma once

#include <sys/types.h>

#include <map>

#include "base/clock.h"

namespace tidemark {

// The user whom the core saw at its socket.
struct Visitor {
  uid_t uid = 0;
  bool trusted = false;
};

class Sessions {
 public:
  static constexpr Seconds kLife = std::chrono::hours(12);
  // A user may have this many links, and as many sessions. One more ends that user's oldest.
  static constexpr std::size_t kMostOfOneUser = 32;

  void invite(std::string_view code, Visitor visitor, Seconds life, Instant time);
  // Spends the code, and gives the session's token.
  std::optional<std::string> open(std::string_view code, Instant time);
  [[nodiscard]] std::optional<Visitor> find(std::string_view token, Instant time) const;
  void close(std::string_view token);

 private:
  struct Pass {
    Visitor visitor;
    Instant until;
  };
  // The key is the secret's digest, so that the time of a search tells nothing about the secret.
  using Passes = std::map<std::string, Pass>;

  static void add(Passes& passes, std::string_view secret, Pass pass, Instant time);

  Passes links_;
  Passes sessions_;
};

}  // namespace tidemark
