// A run's start and end, as statsd takes them.
#pragma once

#include "base/result.h"
#include "model/report.h"

namespace tidemark {

std::string statsd_start(std::string_view prefix);
std::string statsd_stop(std::string_view prefix, const RunRecord& run);

// Blocks while the sink's host name is resolved.
Status send_datagram(const StatsdSink& sink, std::string_view datagram);

}  // namespace tidemark
