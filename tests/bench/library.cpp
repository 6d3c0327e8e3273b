// Times the library on one made-up DAG. usage: library_bench chain|fan|mesh TASKS
#include <sys/resource.h>

#include <chrono>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "tidemark/executor.h"
#include "tidemark/planner.h"

namespace tidemark {
namespace {

// Nearly all needs differ, and memory is short, so that most ready tasks do not fit.
std::vector<DagNode> made_up(const std::string& shape, std::size_t size) {
  std::minstd_rand random;
  const auto up_to = [&](Amount most) { return 1 + static_cast<Amount>(random()) % most; };
  std::vector<DagNode> nodes(size);
  for (std::size_t i = 0; i < size; ++i) {
    nodes[i] = {std::to_string(i), {}, {}, Seconds(up_to(100))};
    nodes[i].needs.resources = {
        {kCpuSlots, up_to(4)}, {kMemoryMb, up_to(30000)}, {kGpu, up_to(8) / 8}};
    if (shape == "chain" && i > 0) nodes[i].depends_on = {nodes[i - 1].id};
    if (shape == "fan" && i > 0) nodes[i].depends_on = {nodes[0].id};
    if (shape == "mesh" && i > 100)
      nodes[i].depends_on = {nodes[i - up_to(100)].id, nodes[i - up_to(100)].id};
  }
  return nodes;
}

template <typename Work>
auto timed(const char* name, const Work& work) {
  const auto began = std::chrono::steady_clock::now();
  auto result = work().value();
  std::cout << name << ' ' << Seconds(std::chrono::steady_clock::now() - began).count() << '\n';
  return result;
}

void measure(std::vector<DagNode> nodes) {
  const Amounts capacities{{kCpuSlots, 16}, {kMemoryMb, 65536}, {kGpu, 1}};
  const Dag dag = timed("build", [&] { return Dag::from(std::move(nodes)); });
  const Plan plain = timed("dispatch", [&] { return simulate(dag, capacities); });
  const Plan plan = timed("plan", [&] { return search_plan(dag, capacities); });
  Callables callables;
  for (TaskIndex task = 0; task < dag.size(); ++task) callables.emplace(dag.id(task), [] {});
  ResourcePool pool(capacities);
  const auto result = timed("execute", [&] { return execute(dag, pool, callables); });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const Seconds bound = makespan_bound(dag, capacities);
  std::cout << "succeeded " << result.succeeded << "\nplain " << plain.makespan / bound
            << "\nplanned " << plan.makespan / bound << "\nkib " << usage.ru_maxrss << '\n';
}

}  // namespace
}  // namespace tidemark

// NOLINTNEXTLINE(bugprone-exception-escape): an abort says enough.
int main(int argc, char** argv) {
  if (argc != 3) return 2;
  tidemark::measure(tidemark::made_up(argv[1], std::stoul(argv[2])));
}
