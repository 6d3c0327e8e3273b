#pragma once

#include <nlohmann/json.hpp>

#include "tidemark/run_record.h"

namespace tidemark {

using Json = nlohmann::ordered_json;

Json to_json(const RunRecord& record);
Json to_json(const ProcessRecord& process);

// On one line. Bytes that are not UTF-8, which names and commands may hold, become U+FFFD.
std::string dump(const Json& json);

}  // namespace tidemark
