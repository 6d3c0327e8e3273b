// Encodes a DAG for its runner. What tasks share is sent once, and referred to by its index.
#include "base/json.h"
#include "config/dag.h"

namespace tidemark {
namespace {

struct SentAssignment {
  std::string name;
  std::string value;
};
JSON_ROW(SentAssignment, name, value)

struct SentOptions {
  ProcessOptions options;
  std::vector<std::size_t> layers;
};
JSON_ROW(SentOptions, options, layers)

struct SentTask : TaskConfig {
  std::size_t options_place = 0;
};
JSON_EXTENDS(SentTask, (TaskConfig), options_place)

struct SentDag {
  std::string name;
  bool redact = true;
  std::vector<std::string> secrets;
  bool fail_fast = true;
  std::vector<std::vector<SentAssignment>> layers;
  std::vector<SentOptions> options;
  std::vector<SentTask> tasks;
};
JSON_FIELDS(SentDag, name, redact, secrets, fail_fast, layers, options, tasks)

}  // namespace

std::string encode_dag(const DagConfig& dag) {
  SentDag sent{dag.job.name, dag.job.redact, dag.job.secrets, dag.fail_fast};
  std::map<const void*, std::size_t> places;
  const auto place_of_layer = [&](const Environment::Assignments* layer) {
    const auto [place, is_new] = places.emplace(layer, sent.layers.size());
    if (!is_new) return place->second;
    sent.layers.emplace_back();
    for (const auto& [name, value] : layer->all()) sent.layers.back().push_back({name, value});
    return place->second;
  };
  for (const TaskConfig& task : dag.tasks) {
    const auto [place, is_new] = places.emplace(task.options.get(), sent.options.size());
    sent.tasks.push_back({task, place->second});
    if (!is_new) continue;
    sent.options.push_back({*task.options});
    for (const Environment::Layer& layer : task.options->environment.layers())
      sent.options.back().layers.push_back(place_of_layer(layer.assignments.get()));
  }
  return to_json(sent, JsonStyle::bytes);
}

Result<DagConfig> decode_dag(std::string_view bytes) try {
  SentDag sent = from_json<SentDag>(bytes, JsonStyle::bytes).value();
  DagConfig dag{{.name = sent.name, .redact = sent.redact, .secrets = sent.secrets},
                sent.fail_fast};
  std::vector<std::shared_ptr<Environment::Assignments>> layers;
  for (const auto& assignments : sent.layers) {
    layers.push_back(std::make_shared<Environment::Assignments>());
    for (const auto& [name, value] : assignments) layers.back()->add(name, value);
  }
  std::vector<std::shared_ptr<ProcessOptions>> options;
  for (auto& [shared, places] : sent.options) {
    for (const std::size_t place : places) shared.environment.add(layers.at(place));
    options.push_back(std::make_shared<ProcessOptions>(std::move(shared)));
  }
  for (SentTask& task : sent.tasks) {
    task.options = options.at(task.options_place);
    dag.tasks.push_back(std::move(static_cast<TaskConfig&>(task)));
  }
  return dag;
} catch (const std::exception&) {
  return fail("this is not a DAG as the daemon sends it");
}

}  // namespace tidemark
