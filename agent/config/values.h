// Readers of the kinds of value that several sections of the configuration have.
#pragma once

#include "config/sources.h"
#include "config/text/words.h"
#include "config/yaml/fields.h"

namespace tidemark {

Result<std::string> read_text(const YamlNode& node);
// A line is not empty and has no control characters, so it is safe in a header.
Result<std::string> read_line(const YamlNode& node);
// Gives an absolute path. A relative path starts at the folder of the node's file.
Result<std::string> read_path(const YamlNode& node);
// Like read_path, for glob(3): wildcards in the name of that folder are escaped.
Result<std::string> read_pattern(const YamlNode& node);
// A name or an IP address.
Result<std::string> read_host(const YamlNode& node);
Result<std::string> read_account(const YamlNode& node);
Result<bool> read_bool(const YamlNode& node);
// A string is given to `shell`, and a list is taken as it is.
Result<Arguments> read_command(const YamlNode& node, const std::string& shell);
// A secret is one line, or a map with one of value, fromFile and fromEnvVar. No error quotes it.
Result<std::string> read_secret(const YamlNode& node, const Sources& sources);
// A map of resources to whole numbers. memory_mb may also be a size, such as 4G.
Status read_amounts(const YamlNode& node, Amounts& amounts);

template <typename Value>
using ValueReader = std::function<Result<Value>(const YamlNode&)>;

// Each of these makes a reader that enforces the given bounds.
ValueReader<std::string> line_up_to(std::size_t longest);
ValueReader<int> integer(int lowest, int highest);
ValueReader<Bytes> size_between(Bytes lowest, Bytes highest = UINT64_MAX);
ValueReader<Seconds> duration_from(double shortest_seconds);

}  // namespace tidemark
