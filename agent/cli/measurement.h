#pragma once

#include <memory>

#include "cli/commands.h"

namespace tidemark {

// A source with one tree, for a command line that measures one thing.
struct Measurement {
  std::unique_ptr<Source> source;
  Meter meter;

  static Result<Measurement> open(const MeasureOptions& options, bool adopting = false) {
    auto source = TRY(open_source({.choice = options.source, .adopting = adopting}));
    auto tree = TRY(source->open_tree(options.tree));
    return Measurement{std::move(source), Meter(std::move(tree), options.series)};
  }
};

}  // namespace tidemark
