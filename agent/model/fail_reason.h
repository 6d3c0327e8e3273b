#pragma once

#include <fmt/core.h>

#include "model/json.h"

namespace tidemark {

// Of a run's record: such as "exited with status 2". Null for a success.
inline Json fail_reason(const Json& run) {
  const auto field = [&](const char* name) { return run.value(name, Json()); };
  if (field("outcome") == "success") return nullptr;
  if (field("error").is_string()) return field("error");
  if (field("limit").is_string())
    return fmt::format("reached its {} limit", field("limit").get<std::string>());
  if (!field("signal").is_null()) return "killed by signal " + dump(field("signal"));
  if (!field("exit_code").is_null()) return "exited with status " + dump(field("exit_code"));
  return field("outcome");
}

}  // namespace tidemark
