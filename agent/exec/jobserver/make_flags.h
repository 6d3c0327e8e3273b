// How build tools are told of a jobserver, and kept from ignoring it.
#pragma once

#include "exec/spawn.h"

namespace tidemark {

struct JobserverAddress {
  int reader = -1;
  int writer = -1;
  std::string fifo;
  bool make_knows_fifo = false;  // Make 4.4 and later is given the FIFO, not the descriptors.
};

// The value of MAKEFLAGS: `inherited`, with our -j and our jobserver in place of its own.
std::string make_flags(std::string_view inherited, std::size_t slots,
                       const JobserverAddress& address);

// The value of CARGO_MAKEFLAGS. Build scripts pass it on to make, so make must understand it.
std::string cargo_make_flags(const JobserverAddress& address);

inline bool is_ninja(const Arguments& command) { return program_name(command) == "ninja"; }

// Make and ninja ignore a jobserver when they are given -j. If the command is one of them, this
// takes that option out, and gives its number.
std::optional<std::size_t> take_jobs_option(std::vector<std::string>& command);

// Fails if the command is a ninja that would ignore a jobserver, and so the budget.
Status refuse_old_ninja(const Command& command);

// Whether make is 4.4 or later: the command, if that is make, or else the one on the PATH.
bool make_knows_fifo(const Command& command);

}  // namespace tidemark
