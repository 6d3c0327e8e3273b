// Readers of single values.
#pragma once

#include "config/config.h"
#include "config/fields.h"
#include "config/sources.h"

namespace tidemark {

Result<std::string> read_text(const Node& node);
// Not empty, and with no control characters: safe in a header.
Result<std::string> read_line(const Node& node);
// Absolute. A relative one starts at the folder of the node's file.
Result<std::string> read_path(const Node& node);
// A name or an IP address.
Result<std::string> read_host(const Node& node);
Result<std::string> read_account(const Node& node);
Result<bool> read_bool(const Node& node);
Result<int> read_integer(const Node& node, int lowest, int highest);
Result<Bytes> read_size(const Node& node, Bytes lowest, Bytes highest);
Result<Seconds> read_duration(const Node& node, Seconds shortest);
// A string is given to `shell`, and a list is taken as it is.
Result<Arguments> read_command(const Node& node, const std::string& shell);
// One line: a string, or a map with one of value, fromFile and fromEnvVar. No error quotes it.
Result<std::string> read_secret(const Node& node, const Sources& sources);

inline auto integer(int lowest, int highest) {
  return [=](const Node& node) { return read_integer(node, lowest, highest); };
}
inline auto size_between(Bytes lowest, Bytes highest = UINT64_MAX) {
  return [=](const Node& node) { return read_size(node, lowest, highest); };
}
inline auto duration_from(double shortest_seconds) {
  return [=](const Node& node) { return read_duration(node, Seconds(shortest_seconds)); };
}

// Makes a reader of a function whose last parameter is the Sources.
template <typename Value>
auto with(const Sources& sources, Result<Value> (*reader)(const Node&, const Sources&)) {
  return [&sources, reader](const Node& node) { return reader(node, sources); };
}
template <typename Target>
auto with(const Sources& sources, Status (*reader)(const Node&, Target&, const Sources&)) {
  return [&sources, reader](const Node& node, Target& target) {
    return reader(node, target, sources);
  };
}

}  // namespace tidemark
