// Where a user's state is kept when there is no daemon.
#pragma once

#include <string>

#include "base/result.h"

namespace tidemark {

// $XDG_STATE_HOME/tidemark, or what that defaults to for this home.
std::string state_home(const std::string& home);

// With any above it that are missing.
Status make_private_folders(const std::string& folder);

}  // namespace tidemark
