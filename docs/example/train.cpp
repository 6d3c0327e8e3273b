// Two models compete for four GPUs. Writes trace.json, for Perfetto.
#include <tidemark/executor.h>

#include <algorithm>
#include <fstream>
#include <iostream>

using namespace std::chrono_literals;
using tidemark::CallContext;
using tidemark::Requirements;

int main() {
  const auto dag = tidemark::DagBuilder()
                       .add_node("fetch")
                       .add_node("resnet", Requirements::gpu(2), 120s)
                       .add_node("bert", Requirements::gpu(3), 300s)
                       .add_node("ensemble", Requirements::gpu(1), 60s)
                       .add_edge("fetch", "resnet")
                       .add_edge("fetch", "bert")
                       .add_edge("resnet", "ensemble")
                       .add_edge("bert", "ensemble")
                       .build();
  if (!dag) {
    std::cerr << dag.error() << '\n';
    return 1;
  }

  const tidemark::Callables tasks{{"fetch", [] {}},
                                  {"resnet", [] { return 0.91; }},
                                  {"bert", [] { return 0.94; }},
                                  {"ensemble", [](const CallContext& task) {
                                     return std::max(task.input<double>("resnet"),
                                                     task.input<double>("bert"));
                                   }}};
  tidemark::ExecutionOptions options{.tracing = true};
  options.callbacks.on_start = [](const std::string& id) { std::cout << id << '\n'; };

  tidemark::ResourcePool pool({{"gpu", 4}});
  const auto result = tidemark::execute(*dag, pool, tasks, options);
  if (!result) {
    std::cerr << result.error() << '\n';
    return 1;
  }
  std::cout << "accuracy " << std::any_cast<double>(result->tasks.at("ensemble").value) << '\n'
            << "peak " << pool.timeline().peak_utilization.at("gpu") << " GPUs\n";
  std::ofstream trace("trace.json");
  result->trace->write_chrome_json(trace);
}
