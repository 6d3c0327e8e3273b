// The host's users. Unlike getpwnam, these are safe on the thread that reloads the configuration.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace tidemark {

std::optional<uid_t> uid_of_account(const std::string& name);
// The number, if the user has no name.
std::string name_of_account(uid_t uid);

}  // namespace tidemark
