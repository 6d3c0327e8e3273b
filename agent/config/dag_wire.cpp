#include "config/dag_wire.h"

#include <nlohmann/json.hpp>

namespace tidemark {
namespace {

using Packed = nlohmann::json;

// Each struct is an array of its fields. One list of them serves both ways.
auto packed_fields(StatsdSink& sink) { return std::tie(sink.host, sink.port, sink.prefix); }
auto packed_fields(Monitoring& how) { return std::tie(how.enabled, how.interval, how.history); }
auto packed_fields(RetryPolicy& retry) {
  return std::tie(retry.maximum_retries, retry.initial_delay, retry.maximum_delay,
                  retry.backoff_multiplier);
}
auto packed_fields(JobConfig& job) {
  return std::tie(job.name, job.redact, job.secrets, job.env_file, job.working_directory,
                  job.execution_timeout, job.kill_timeout, job.max_memory, job.max_output,
                  job.monitoring, job.retry, job.statsd);
}
auto packed_fields(TaskConfig& task) {
  return std::tie(task.id, task.command, task.depends_on, task.resources, task.cost,
                  task.enforce_memory);
}

template <typename Value>
// NOLINTNEXTLINE(performance-unnecessary-value-param): packed_fields serves unpacking too.
Packed pack(Value value) {
  if constexpr (requires { packed_fields(value); })
    return std::apply([](auto&... field) { return Packed::array({pack(field)...}); },
                      packed_fields(value));
  else if constexpr (requires { value.has_value(); })
    return value ? pack(*value) : Packed();
  else if constexpr (std::is_same_v<Value, Seconds>)
    return value.count();
  else
    return value;
}

template <typename Value>
void unpack(const Packed& packed, Value& value) {
  if constexpr (requires { packed_fields(value); }) {
    std::size_t index = 0;
    std::apply([&](auto&... field) { (unpack(packed.at(index++), field), ...); },
               packed_fields(value));
  } else if constexpr (requires { value.has_value(); }) {
    if (!packed.is_null()) unpack(packed, value.emplace(typename Value::value_type{}));
  } else if constexpr (std::is_same_v<Value, Seconds>) {
    value = Seconds(packed.get<double>());
  } else {
    packed.get_to(value);
  }
}

// Gives each thing that tasks share a place in a list, so that it is sent once.
template <typename Thing>
class SharedList {
 public:
  std::size_t place_of(const Thing* thing, const auto& pack_it) {
    const auto [place, fresh] = places_.emplace(thing, places_.size());
    if (fresh) packed.push_back(pack_it());
    return place->second;
  }

  Packed packed = Packed::array();

 private:
  std::map<const Thing*, std::size_t> places_;
};

}  // namespace

std::string encode_dag(const DagConfig& dag) {
  SharedList<Environment::Assignments> layers;
  const auto pack_options = [&layers](const JobConfig& job) {
    Packed environment = Packed::array();
    for (const Environment::Layer& layer : job.environment.layers())
      environment.push_back(layers.place_of(layer.assignments.get(),
                                            [&] { return Packed(layer.assignments->all()); }));
    return Packed::array({pack(job), std::move(environment)});
  };
  SharedList<JobConfig> options;
  Packed tasks = Packed::array();
  for (const TaskConfig& task : dag.tasks) {
    const std::size_t place =
        options.place_of(task.options.get(), [&] { return pack_options(*task.options); });
    tasks.push_back(Packed::array({pack(task), place}));
  }
  const JobConfig whole{.name = dag.job.name, .redact = dag.job.redact, .secrets = dag.job.secrets};
  std::string bytes;
  Packed::to_msgpack(Packed::array({pack(whole), dag.fail_fast, std::move(layers.packed),
                                    std::move(options.packed), std::move(tasks)}),
                     bytes);
  return bytes;
}

Result<DagConfig> decode_dag(std::string_view bytes) try {
  const Packed packed = Packed::from_msgpack(bytes);
  DagConfig dag{.fail_fast = packed.at(1)};
  unpack(packed.at(0), dag.job);
  std::vector<std::shared_ptr<Environment::Assignments>> layers;
  for (const Packed& entry : packed.at(2)) {
    layers.push_back(std::make_shared<Environment::Assignments>());
    for (const Packed& assignment : entry) layers.back()->add(assignment.at(0), assignment.at(1));
  }
  std::vector<std::shared_ptr<JobConfig>> options;
  for (const Packed& entry : packed.at(3)) {
    JobConfig& job = *options.emplace_back(std::make_shared<JobConfig>());
    unpack(entry.at(0), job);
    for (const Packed& place : entry.at(1)) job.environment.add(layers.at(place));
  }
  for (const Packed& entry : packed.at(4)) {
    unpack(entry.at(0), dag.tasks.emplace_back());
    dag.tasks.back().options = options.at(entry.at(1));
  }
  return dag;
} catch (const std::exception&) {
  return fail("this is not a DAG as the daemon sends it");
}

}  // namespace tidemark
