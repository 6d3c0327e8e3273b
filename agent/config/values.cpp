#include "config/values.h"

#include <algorithm>
#include <filesystem>

#include "tidemark/letter_case.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

Result<std::string> resolve_secret(const YamlNode& node, const Sources& sources) {
  if (!node.is(YamlNode::Kind::map)) return read_text(node);
  std::string value;
  std::string file;
  std::string variable;
  TRY(read_fields(node, {{"value", value, read_text},
                         {"fromFile", file, read_path},
                         {"fromEnvVar", variable, read_line}}));
  if (node.children.size() != 1) return node.error("give one of value, fromFile and fromEnvVar");
  if (!file.empty()) return TRY(node.locate(sources.read(file))).text;
  if (variable.empty()) return value;
  value = environment(variable.c_str());
  if (value.empty())
    return node.error("${} is not set; set it for the daemon, or use fromFile", variable);
  return value;
}

Result<std::string> folder_of(const YamlNode& node) {
  std::error_code error;
  const auto file = fs::absolute(node.place.file, error);
  if (error) return node.error("cannot find the working folder; name this file by its whole path");
  return file.parent_path().string();
}

Result<std::string> path_from(const fs::path& folder, const YamlNode& node) {
  const std::string path = TRY(read_line(node));
  if (path.starts_with('~')) return node.error("~ is not expanded; write the whole path");
  // ".." stays, because where it leads depends on links.
  fs::path tidy;
  for (const fs::path& part : folder / path)
    if (part != ".") tidy /= part;
  return tidy.string();
}

}  // namespace

Result<std::string> read_text(const YamlNode& node) {
  if (node.is(YamlNode::Kind::null))
    return node.error("has no value; give one, in quotes if it is empty or starts with #");
  if (!node.is(YamlNode::Kind::scalar))
    return node.error("expected a single value; put it in quotes if it has [, {{ or ': '");
  return node.text;
}

Result<std::string> read_line(const YamlNode& node) {
  const std::string text = TRY(read_text(node));
  const auto line = trim(text);
  if (line.empty()) return node.error("is empty; give a value, or remove the key");
  if (has_control_characters(line))
    return node.error("has a line break or a control character; write it on one line");
  return std::string(line);
}

Result<std::string> read_path(const YamlNode& node) {
  return path_from(TRY(folder_of(node)), node);
}

Result<std::string> read_pattern(const YamlNode& node) {
  const std::string folder = TRY(folder_of(node));
  std::string literal;
  for (const char letter : folder) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) literal += '\\';
    literal += letter;
  }
  return path_from(literal, node);
}

Result<std::string> read_host(const YamlNode& node) {
  std::string host = TRY(read_line(node));
  const bool ipv6 = std::ranges::count(host, ':') >= 2 && is_word(host, ":.");
  if (!ipv6 && !is_word(host, ".-_"))
    return node.error("'{}' is not a host; give a name or an IP address, with no scheme or port",
                      host);
  return host;
}

Result<std::string> read_account(const YamlNode& node) {
  std::string name = TRY(read_line(node));
  if (name.starts_with('-') || name.find_first_of(":/") != std::string::npos)
    return node.error("'{}' is not an account; give one name or number", name);
  return name;
}

Result<bool> read_bool(const YamlNode& node) {
  const std::string word = lower_case(TRY(read_line(node)));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return node.error("'{}' is neither true nor false; write one of them", node.text);
}

Result<Arguments> read_command(const YamlNode& node, const std::string& shell) {
  Arguments words = TRY(list_of(read_text)(node));
  if (words.empty() || trim(words.front()).empty())
    return node.error("is empty; give a command line, or a list of arguments");
  if (node.is(YamlNode::Kind::list)) return words;
  return Arguments{shell, "-c", std::move(words.front())};
}

Result<std::string> read_secret(const YamlNode& node, const Sources& sources) {
  std::string text = TRY(resolve_secret(node, sources));
  return read_line({YamlNode::Kind::scalar, node.place, node.key, std::move(text)});
}

Status read_amounts(const YamlNode& node, Amounts& amounts) {
  constexpr std::size_t kLongestName = 64;
  if (!node.is(YamlNode::Kind::map) && !node.is(YamlNode::Kind::null))
    return node.error("expected a map; write it like {{gpu: 2, memory_mb: 4096}}");
  for (const YamlNode& entry : node.children) {
    if (!is_word(entry.key, "_-.") || entry.key.size() > kLongestName)
      return entry.error("is not a resource name; use up to {} letters, digits, '_', '-' and '.'",
                         kLongestName);
    const std::string text = TRY(read_line(entry));
    amounts[entry.key] = TRY(entry.locate(parse_amount(entry.key, text)));
  }
  return {};
}

ValueReader<std::string> line_up_to(std::size_t longest) {
  return [=](const YamlNode& node) -> Result<std::string> {
    std::string line = TRY(read_line(node));
    if (line.size() > longest) return node.error("is too long; the most is {} bytes", longest);
    return line;
  };
}

ValueReader<int> integer(int lowest, int highest) {
  return [=](const YamlNode& node) -> Result<int> {
    const auto number = to_number<int>(TRY(read_line(node)));
    if (!number || *number < lowest || *number > highest)
      return node.error("'{}' is not allowed; give a whole number from {} to {}", node.text, lowest,
                        highest);
    return *number;
  };
}

ValueReader<Bytes> size_between(Bytes lowest, Bytes highest) {
  return [=](const YamlNode& node) -> Result<Bytes> {
    const std::string text = TRY(read_line(node));
    const Bytes size = TRY(node.locate(parse_size(text)));
    if (size < lowest)
      return node.error("{} is too small; the least is {}, and a bare number is bytes", text,
                        format_size(lowest));
    if (size > highest)
      return node.error("{} is too large; the most is {}", text, format_size(highest));
    return size;
  };
}

ValueReader<Seconds> duration_from(double shortest_seconds) {
  return [=](const YamlNode& node) -> Result<Seconds> {
    const std::string text = TRY(read_line(node));
    const Seconds duration = TRY(node.locate(parse_duration(text)));
    if (duration.count() < shortest_seconds)
      return node.error("{} is too short; the least is {}s", text, shortest_seconds);
    return duration;
  };
}

}  // namespace tidemark
