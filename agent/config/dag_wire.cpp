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
  return std::tie(job.name, job.environment, job.env_file, job.working_directory,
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

}  // namespace

std::string encode_dag(const DagConfig& dag) {
  Packed options = Packed::array();
  Packed tasks = Packed::array();
  std::map<const JobConfig*, std::size_t> places;
  for (const TaskConfig& task : dag.tasks) {
    const auto [place, fresh] = places.emplace(task.options.get(), places.size());
    if (fresh) options.push_back(pack(*task.options));
    tasks.push_back(Packed::array({pack(task), place->second}));
  }
  std::string bytes;
  Packed::to_msgpack(
      Packed::array({dag.job.name, dag.fail_fast, std::move(options), std::move(tasks)}), bytes);
  return bytes;
}

Result<DagConfig> decode_dag(std::string_view bytes) try {
  const Packed packed = Packed::from_msgpack(bytes);
  DagConfig dag{.job = {.name = packed.at(0)}, .fail_fast = packed.at(1)};
  std::vector<std::shared_ptr<JobConfig>> options;
  for (const Packed& entry : packed.at(2))
    unpack(entry, *options.emplace_back(std::make_shared<JobConfig>()));
  for (const Packed& entry : packed.at(3)) {
    unpack(entry.at(0), dag.tasks.emplace_back());
    dag.tasks.back().options = options.at(entry.at(1));
  }
  return dag;
} catch (const std::exception&) {
  return fail("this is not a DAG as the daemon sends it");
}

}  // namespace tidemark
