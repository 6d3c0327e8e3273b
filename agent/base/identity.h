// Names of this host, and new names and tokens.
#pragma once

#include "tidemark/types.h"

namespace tidemark {

std::string host_name();
// The kernel's id of this boot. Empty if it cannot be read.
std::string boot_id();
// Whether what is sent to that name or address surely stays on this host.
bool is_loopback(const std::string& host);

// 256 random bits, in hexadecimal.
std::string random_token();
// Run ids are unique, and sort by time.
std::string new_run_id();
// An id that sorts by time, and after any that this thread has made.
std::string new_ordered_id(Moment time);

}  // namespace tidemark
