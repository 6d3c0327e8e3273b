#pragma once

#include <nlohmann/json.hpp>

#include "base/redactor.h"
#include "tidemark/run_record.h"

namespace tidemark {

using Json = nlohmann::ordered_json;

Json to_json(const RunRecord& record);
Json to_json(const PoolGrant& grant);
Json to_json(const ProcessRecord& process);
Json to_json(const std::vector<ProgramRecord>& programs);
Json to_json(const std::vector<SeriesPoint>& points,
             std::chrono::system_clock::time_point started_at);

// Redactor::hide_in, for a record that another program has made. It may have any shape.
void redact_record(Json& record, const Redactor& redactor);

// To the nearest step, so that it prints short.
double rounded(double value, double steps_a_unit);

inline double unix_time(std::chrono::system_clock::time_point time) {
  return Seconds(time.time_since_epoch()).count();
}
// With seconds, any fraction of one, and an offset.
std::optional<std::chrono::system_clock::time_point> parse_iso_8601(const std::string& text);
std::string iso_8601(std::chrono::system_clock::time_point time);

// On one line. Bytes that are not UTF-8, which names and commands may hold, become U+FFFD.
std::string dump(const Json& json);

// Whether text from someone who is not trusted is safe to parse: deep nesting would overflow the
// stack of whatever walks it, and each key of an object costs a search of those before it.
bool is_modest(std::string_view json);

}  // namespace tidemark
