#include "protocol/wire.h"

namespace nlohmann {

template <>
struct adl_serializer<tidemark::Seconds> {
  static void to_json(json& into, tidemark::Seconds time) { into = time.count(); }
  static void from_json(const json& from, tidemark::Seconds& time) {
    time = tidemark::Seconds(from.get<double>());
  }
};

template <typename Value>
struct adl_serializer<std::optional<Value>> {
  static void to_json(json& into, const std::optional<Value>& value) {
    into = value ? json(*value) : json();
  }
  static void from_json(const json& from, std::optional<Value>& value) {
    if (!from.is_null()) value = from.get<Value>();
  }
};

}  // namespace nlohmann

namespace tidemark {

// A missing field keeps its default, so that a shim and a daemon of different versions get along.
#define ON_THE_WIRE NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

// NOLINTBEGIN(misc-const-correctness): in the library's macro.
ON_THE_WIRE(Peaks, rss, memory)
ON_THE_WIRE(Reading, at, cpu, peaks)
ON_THE_WIRE(RssParts, anon, file, shmem)
ON_THE_WIRE(ProgramRecord, name, processes, cpu, max_rss, peak_share)
ON_THE_WIRE(ProcessRecord, id, parent_id, pid, parent_pid, name, command, start, end, wait_status,
            oom_killed, cpu, max_rss, max_memory, peak_share, rss)
ON_THE_WIRE(CpuTimes, run, system, wait)
ON_THE_WIRE(ThreadRecord, tid, pid, name, program, start, end, used)
ON_THE_WIRE(CpuLimits, affinity, quota, grant)
ON_THE_WIRE(ThreadReading, at, total, counts_waits, born, alive, threads, unlisted, limits)
ON_THE_WIRE(Resources, source, inexact_reasons, notes, cpu_user, cpu_system, run_queue_wait,
            max_memory, max_memory_at, max_memory_shared, max_rss, max_rss_at, max_rss_parts,
            max_process_rss, max_mapped, max_page_tables, processes, survivors, minor_faults,
            major_faults, threads, voluntary_switches, involuntary_switches, read, written,
            storage_read, storage_written, oom_kills, root_end, tree_end, programs, top_processes,
            thread_reading, detail_complete)
ON_THE_WIRE(SeriesOptions, interval, history)
ON_THE_WIRE(Limits, timeout, cpu_time, kill_after)
ON_THE_WIRE(ShimOrders, socket, run, command, input, variables, env_file, user, group, directory,
            has_pam_session, limits, max_memory, max_output, open_files, monitored, series, expect,
            redact, secrets, task_env_files, needs, document)
// NOLINTEND(misc-const-correctness)

std::string encode_orders(const ShimOrders& orders) {
  std::string bytes;
  nlohmann::json::to_msgpack(orders, bytes);
  return bytes;
}

std::optional<ShimOrders> decode_orders(std::string_view bytes) {
  const auto orders = nlohmann::json::from_msgpack(bytes, true, false);
  return orders.is_object() ? std::optional(orders.get<ShimOrders>()) : std::nullopt;
}

template <typename Value>
Json encode(const Value& value) {
  return nlohmann::json(value);
}

template <typename Value>
Value decode(const Json& json) {
  return nlohmann::json(json).get<Value>();
}

template Json encode(const Resources&);
template Json encode(const Reading&);
template Resources decode(const Json&);
template Reading decode(const Json&);

}  // namespace tidemark
