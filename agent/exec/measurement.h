#pragma once

#include <memory>
#include <string>

#include "exec/group_witness.h"
#include "measure/meter.h"
#include "protocol/daemon_link.h"

namespace tidemark {

struct MeasureOptions {
  SourceChoice source = SourceChoice::automatic;
  SeriesOptions series;
  TreeOptions tree;
  bool adopting = false;
  std::string socket = daemon_socket();  // Empty to ask no daemon.
};

// One measured tree: the daemon's if it will, or else of a source of our own. The next child of
// this process may become its root from the moment that it is open.
struct Measurement {
  std::unique_ptr<Source> source;
  Meter meter;

  // The witness is a fork. It is started here, where that costs least: while the daemon is being
  // asked, or before a source of our own has grown this process.
  static Result<Measurement> open(const MeasureOptions& options,
                                  std::optional<GroupWitness>* witness = nullptr);
};

}  // namespace tidemark
