#include "exec/measurement.h"

#include "measure/remote/remote_tree.h"

namespace tidemark {

Result<Measurement> Measurement::open(const MeasureOptions& options,
                                      std::optional<GroupWitness>* witness) {
  const auto start_witness = [witness] {
    if (witness != nullptr && !*witness) witness->emplace();
  };
  SourceOptions own{.choice = options.source, .adopting = options.adopting};
  if (options.source != SourceChoice::proc && !options.adopting && !options.socket.empty()) {
    if (auto link = DaemonLink::open(options.socket)) {
      auto tree = open_remote_tree(*std::move(link), options.tree, start_witness);
      start_witness();
      if (tree) return Measurement{nullptr, Meter(*std::move(tree), options.series)};
      own.daemon_refusal = tree.error().message;
    }
  }
  start_witness();
  auto source = TRY(open_source(own));
  auto tree = TRY(source->open_tree(options.tree));
  return Measurement{std::move(source), Meter(std::move(tree), options.series)};
}

}  // namespace tidemark
