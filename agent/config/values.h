// Readers of single values.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "config/sources.h"
#include "config/yaml/fields.h"

namespace tidemark {

// The host's users. Unlike getpwnam, these are safe on the thread that reloads the configuration.

std::optional<uid_t> uid_of_account(const std::string& name);
// The number, if the user has no name.
std::string name_of_account(uid_t uid);

Result<std::string> read_text(const YamlNode& node);
// Not empty, and with no control characters: safe in a header.
Result<std::string> read_line(const YamlNode& node);
// Absolute. A relative one starts at the folder of the node's file.
Result<std::string> read_path(const YamlNode& node);
// The same for glob(3), in which only what the node says is special.
Result<std::string> read_pattern(const YamlNode& node);
// A name or an IP address.
Result<std::string> read_host(const YamlNode& node);
Result<std::string> read_account(const YamlNode& node);
Result<bool> read_bool(const YamlNode& node);
Result<int> read_integer(const YamlNode& node, int lowest, int highest);
Result<Bytes> read_size(const YamlNode& node, Bytes lowest, Bytes highest);
Result<Seconds> read_duration(const YamlNode& node, Seconds shortest);
// A string is given to `shell`, and a list is taken as it is.
Result<Arguments> read_command(const YamlNode& node, const std::string& shell);
// One line: a string, or a map with one of value, fromFile and fromEnvVar. No error quotes it.
Result<std::string> read_secret(const YamlNode& node, const Sources& sources);

inline auto integer(int lowest, int highest) {
  return [=](const YamlNode& node) { return read_integer(node, lowest, highest); };
}
inline auto size_between(Bytes lowest, Bytes highest = UINT64_MAX) {
  return [=](const YamlNode& node) { return read_size(node, lowest, highest); };
}
inline auto duration_from(double shortest_seconds) {
  return [=](const YamlNode& node) { return read_duration(node, Seconds(shortest_seconds)); };
}

// Makes a reader of a function whose last parameter is the Sources.
template <typename Value>
auto with(const Sources& sources, Result<Value> (*reader)(const YamlNode&, const Sources&)) {
  return [&sources, reader](const YamlNode& node) { return reader(node, sources); };
}
template <typename Target>
auto with(const Sources& sources, Status (*reader)(const YamlNode&, Target&, const Sources&)) {
  return [&sources, reader](const YamlNode& node, Target& target) {
    return reader(node, target, sources);
  };
}

}  // namespace tidemark
