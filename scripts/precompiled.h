// What most targets of an unoptimised build read, compiled once for all of them.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <boost/describe.hpp>
#include <charconv>
#include <chrono>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <ranges>
#include <set>
#include <span>
#include <sstream>
#include <thread>
#include <tl/expected.hpp>
#include <variant>

#if __has_include(<gmock/gmock.h>)
#include <gmock/gmock.h>
#endif

// Never called. The templates that it uses are instantiated here, and not again in each target.
inline void instantiate_common_templates(std::ostream& out) {
  nlohmann::json json;
  const std::string text = json.dump();
  json.update(nlohmann::json::parse(text));
  json["key"] = {{"text", text}, {"list", nlohmann::json::parse(std::string_view(text))}};
  out << json << (json == nlohmann::json() || json < nlohmann::json()) << json.value("key", text);
}
