#include "gateway/http/sessions.h"

#include <openssl/sha.h>

#include <algorithm>
#include <vector>

#include "base/identity.h"

namespace tidemark {
namespace {

std::string digest_of(std::string_view secret) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace

void Sessions::add(Passes& passes, std::string_view secret, Pass pass, Instant time) {
  std::erase_if(passes, [&](const auto& entry) { return entry.second.until <= time; });
  std::vector<Passes::iterator> own;
  for (auto entry = passes.begin(); entry != passes.end(); ++entry)
    if (entry->second.visitor.uid == pass.visitor.uid) own.push_back(entry);
  if (own.size() >= kMostOfOneUser)
    passes.erase(std::ranges::min(own, {}, [](auto entry) { return entry->second.until; }));
  passes[digest_of(secret)] = pass;
}

void Sessions::invite(std::string_view code, Visitor visitor, Seconds life, Instant time) {
  add(links_, code, {visitor, time + life}, time);
}

std::optional<std::string> Sessions::open(std::string_view code, Instant time) {
  const auto link = links_.extract(digest_of(code));
  if (!link || link.mapped().until <= time) return std::nullopt;
  std::string token = random_token();
  add(sessions_, token, {link.mapped().visitor, time + kLife}, time);
  return token;
}

std::optional<Visitor> Sessions::find(std::string_view token, Instant time) const {
  const auto session = sessions_.find(digest_of(token));
  if (session == sessions_.end() || session->second.until <= time) return std::nullopt;
  return session->second.visitor;
}

void Sessions::close(std::string_view token) { sessions_.erase(digest_of(token)); }

}  // namespace tidemark
