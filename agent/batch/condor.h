#pragma once

#include <istream>

#include "batch/tally.h"

namespace tidemark {

// Of `condor_status -json`, without and with -schedd.
Result<SlotTally> parse_condor_slots(std::istream& output);
Result<QueueTally> parse_condor_schedds(std::istream& output);

// With no collector, the client asks that of its own configuration.
PoolReading read_condor(const std::string& collector, Seconds timeout);

}  // namespace tidemark
