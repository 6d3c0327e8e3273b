// For the daemon's children that read what others wrote.
#pragma once

#include <sys/types.h>

#include <optional>

#include "base/result.h"
#include "protocol/orders.h"

namespace tidemark {

// Becomes that user, if there is one, and gives up every privilege for good. It also hides our
// memory, which holds secrets, from others of the same user.
Status give_up_privileges(const std::optional<ChildUser>& user);

}  // namespace tidemark
