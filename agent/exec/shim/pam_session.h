#pragma once

#include "exec/spawn.h"

namespace tidemark {

// Gives a command what cron's PAM session would: /etc/environment and the locale, below the
// variables that it has, and the limits and the priority of limits.conf.
Status add_pam_session(Command& command, const std::string& user);

}  // namespace tidemark
