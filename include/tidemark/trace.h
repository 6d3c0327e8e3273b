// What happened in a run, for chrome://tracing and Perfetto.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "tidemark/resources.h"

namespace tidemark {

struct TraceEvent {
  // Each attempt at a task has four events: acquired, started, one of the three ends, released.
  enum class Kind : std::uint8_t { acquired, started, completed, failed, cancelled, released };
  Kind kind = Kind::acquired;
  std::string task;
  Seconds at{};       // Since the run began.
  Amounts resources;  // What was acquired or released.
};

struct Trace {
  std::vector<TraceEvent> events;  // In order of time.

  // Tasks that overlap get a row each, and each resource a graph of what is allocated.
  void write_chrome_json(std::ostream& out) const;
};

}  // namespace tidemark
