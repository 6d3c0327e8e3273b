#include "config/accounts.h"

#include <pwd.h>

#include <cerrno>
#include <vector>

namespace tidemark {
namespace {

struct AccountEntry {
  uid_t uid;
  std::string name;
};

// `look_up` is getpwnam_r or getpwuid_r.
template <typename Key, typename LookUp>
std::optional<AccountEntry> find_account(Key key, LookUp look_up) {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(1024);
  while (look_up(key, &entry, strings.data(), strings.size(), &found) == ERANGE)
    strings.resize(2 * strings.size());
  if (found == nullptr) return std::nullopt;
  return AccountEntry{entry.pw_uid, entry.pw_name};
}

}  // namespace

std::optional<uid_t> uid_of_account(const std::string& name) {
  const auto account = find_account(name.c_str(), getpwnam_r);
  return account ? std::optional(account->uid) : std::nullopt;
}

std::string name_of_account(uid_t uid) {
  const auto account = find_account(uid, getpwuid_r);
  return account ? account->name : std::to_string(uid);
}

}  // namespace tidemark
