#include "config/yaml/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "base/text.h"
#include "base/units.h"

namespace tidemark {
namespace {

using enum YamlNode::Kind;
using YAML::anchor_t;
using YAML::Mark;

constexpr std::size_t kDeepest = 32;
constexpr Bytes kMostCopied = 32 * kMiB;

std::string too_deep() {
  return fmt::format("nested more than {} deep; no setting needs that", kDeepest);
}

std::string too_many(std::ptrdiff_t most_values) {
  return fmt::format("over {} values; split it into several files", most_values);
}

Bytes weight(const YamlNode& node) {  // NOLINT(misc-no-recursion)
  Bytes sum = sizeof(YamlNode) + node.key.size() + node.text.size();
  for (const YamlNode& child : node.children) sum += weight(child);
  return sum;
}

// An exception is the only way to stop yaml-cpp's parser.
[[noreturn]] void refuse(const Place& place, const std::string& message) {
  Mark mark;
  mark.line = place.line - 1;
  throw YAML::Exception(mark, message);
}

// Refuses duplicate keys, and replaces "<<" by those of its entries that the map lacks.
void resolve_keys(YamlNode& node) {
  std::map<std::string, int> lines;
  for (const YamlNode& child : node.children)
    if (const auto [first, fresh] = lines.emplace(child.key, child.place.line); !fresh)
      refuse(child.place, fmt::format("duplicate key '{}', first on line {}; keep one", child.key,
                                      first->second));
  const auto merge = std::ranges::find(node.children, "<<", &YamlNode::key);
  if (merge == node.children.end()) return;
  auto bases = merge->is(list) ? std::move(merge->children) : std::vector{*merge};
  node.children.erase(merge);
  for (YamlNode& base : bases) {
    if (!base.is(map)) refuse(base.place, "'<<' merges maps; write <<: *anchor");
    for (YamlNode& entry : base.children)
      if (lines.emplace(entry.key, entry.place.line).second)
        node.children.push_back(std::move(entry));
  }
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, std::string_view path, std::ptrdiff_t most_values)
      : text_(text), path_(path), most_values_(most_values) {}

  YamlNode take_root() { return std::move(root_).value_or(YamlNode{null, {path_}}); }

  void OnDocumentStart(const Mark& mark) override {
    if (root_)
      refuse(at(mark),
             "text after the end of the document; remove the '---' or stray text, or use include");
  }
  void OnDocumentEnd() override {}
  void OnNull(const Mark& mark, anchor_t anchor) override { add({null, at(mark)}, anchor); }
  void OnScalar(const Mark& mark, const std::string& tag, anchor_t anchor,
                const std::string& value) override {
    check_tag(mark, tag);
    if (value.find('\0') != std::string::npos) refuse(at(mark), "a NUL byte in a value; remove it");
    add({.kind = scalar, .place = at(mark), .text = value}, anchor);
  }
  void OnAlias(const Mark& mark, anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(at(mark), "an alias inside its own anchor; remove it");
    add(copy(found->second, at(mark)), YAML::NullAnchor);
  }
  void OnSequenceStart(const Mark& mark, const std::string& tag, anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(list, mark, tag, anchor);
  }
  void OnMapStart(const Mark& mark, const std::string& tag, anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(map, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    YamlNode node;
    anchor_t anchor;
    std::optional<YamlNode> key;  // In a map, the key whose value is still to come.
  };

  [[nodiscard]] Place at(const Mark& mark) const { return {path_, mark.line + 1}; }

  // A command such as `!foo bar` or `! grep x` would lose its first word in silence.
  void check_tag(const Mark& mark, const std::string& tag) const {
    static const auto standard = split("str int float bool null map seq");
    constexpr std::string_view kPrefix = "tag:yaml.org,2002:";
    if (tag == "!" && is_written_with_tag(mark))
      refuse(at(mark), "YAML drops a '!' that starts a value; put the value in quotes");
    if (tag.size() > 1 && (!tag.starts_with(kPrefix) ||
                           std::ranges::count(standard, tag.substr(kPrefix.size())) == 0))
      refuse(at(mark), fmt::format("unknown tag '{}'; put the value in quotes", tag));
  }

  // yaml-cpp gives the tag "!" to every quoted value too.
  [[nodiscard]] bool is_written_with_tag(const Mark& mark) const {
    std::string_view rest = text_.substr(std::min<std::size_t>(mark.pos, text_.size()));
    if (rest.starts_with('&')) take_until(rest, kWhitespace);
    return trim(rest).starts_with('!');
  }

  YamlNode copy(const YamlNode& node, const Place& place) {
    copied_ += weight(node);
    if (copied_ > kMostCopied)
      refuse(place, fmt::format("aliases expand to over {} MiB; share settings through defaults",
                                kMostCopied / kMiB));
    return node;
  }

  void open(YamlNode::Kind kind, const Mark& mark, const std::string& tag, anchor_t anchor) {
    check_tag(mark, tag);
    if (open_.size() == kDeepest) refuse(at(mark), too_deep());
    open_.push_back({{kind, at(mark)}, anchor});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (closed.node.is(map)) resolve_keys(closed.node);
    add(std::move(closed.node), closed.anchor);
  }

  void add(YamlNode node, anchor_t anchor) {
    const bool is_key = !open_.empty() && open_.back().node.is(map) && !open_.back().key;
    if (!is_key && ++values_ > most_values_) refuse(node.place, too_many(most_values_));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = copy(node, node.place);
    if (open_.empty())
      root_ = std::move(node);
    else if (open_.back().node.is(list))
      open_.back().node.children.push_back(std::move(node));
    else
      add_to_map(open_.back(), std::move(node));
  }

  static void add_to_map(Open& parent, YamlNode node) {
    if (!parent.key) {
      if (!node.is(scalar) || node.text.size() > 256)
        refuse(node.place, "a key must be a name; put a value that starts with { in quotes");
      parent.key = std::move(node);
      return;
    }
    node.key = std::move(parent.key->text);
    node.place = parent.key->place;
    parent.key.reset();
    if (node.is(list))
      for (YamlNode& item : node.children) item.key = node.key;
    parent.node.children.push_back(std::move(node));
  }

  std::string_view text_;
  std::string_view path_;
  std::ptrdiff_t most_values_;
  std::vector<Open> open_;
  std::map<anchor_t, YamlNode> anchors_;
  std::optional<YamlNode> root_;
  std::ptrdiff_t values_ = 0;
  Bytes copied_ = 0;
};

// yaml-cpp holds all the tokens of "[[[[..." before it reports the first, at great cost.
Status check_bracket_runs(std::string_view text, std::string_view path) {
  constexpr std::size_t kLongestRun = 1000;  // A shorter one may be in a comment or a string.
  Place place{path};
  std::size_t run = 0;
  for (const char letter : text) {
    if (letter == '\n')
      ++place.line;
    else if (letter == '[' || letter == '{')
      ++run;
    else if (letter != ' ')
      run = 0;
    if (run > kLongestRun) return place.error("{}", too_deep());
  }
  return {};
}

// Whether the text starts as JSON does, with or without comments.
bool is_json(std::string_view text) {
  for (text = trim(text); text.starts_with("//"); text = trim(text)) take_until(text, "\n");
  if (text.starts_with("/*")) return true;
  return text.starts_with('{') && trim(text.substr(1)).find_first_of("\"/") == 0;
}

// YAML would take a // or /* comment for part of the next key, or of the last value.
Status check_json_comments(std::string_view text, std::string_view path) {
  Place place{path};
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '\n') ++place.line;
    if (letter == '"') quoted = !quoted;
    if (letter == '\\' && quoted) ++i;
    const bool in_word = i > 0 && (text[i - 1] == ':' || std::isalpha(text[i - 1] & 0xff) != 0);
    if (!quoted && !in_word && (text.substr(i, 2) == "//" || text.substr(i, 2) == "/*"))
      return place.error("JSON has no comments; remove this one");
    if (letter == '#' && !quoted) i = std::min(text.find('\n', i), text.size()) - 1;
  }
  return {};
}

tl::unexpected<Error> syntax_error(const YAML::ParserException& error, std::string_view text,
                                   std::string_view path) {
  const auto last_line = static_cast<int>(std::ranges::count(text, '\n'));
  const int line = std::max(1, std::min(error.mark.line + 1, last_line));
  const char* advice = is_json(text) ? "check the commas, quotes and brackets"
                                     : "indent with spaces, close quotes and brackets, and quote a "
                                       "value that starts with * or @ or holds ': '";
  // The parser may report a no-break space as an error on the next line.
  for (Place place{path}; place.line <= line; ++place.line)
    if (take_until(text, "\n").find(kNoBreakSpace) != std::string_view::npos &&
        place.line >= line - 1)
      return place.error("a no-break space, as in text copied from a page; type a plain one");
  return Place{path, line}.error("{}; {}", error.msg, advice);
}

}  // namespace

const YamlNode* YamlNode::find(std::string_view child_key) const {
  const auto found = std::ranges::find(children, child_key, &YamlNode::key);
  return is(map) && found != children.end() ? &*found : nullptr;
}

Result<YamlNode> parse_yaml(const std::string& text, std::string_view path,
                            std::ptrdiff_t most_values) {
  TRY(check_bracket_runs(text, path));
  if (is_json(text)) TRY(check_json_comments(text, path));
  // Without the added "#", yaml-cpp lets the last newline end a quote that is never closed.
  std::istringstream stream(text + "#");
  TreeBuilder builder(text, path, most_values);
  try {
    // yaml-cpp scans all that is within brackets before it reports any of it.
    const auto starts_value = [](char letter) {
      return letter == ',' || letter == '[' || letter == '{';
    };
    if (std::ranges::count_if(text, starts_value) > most_values)
      refuse({path, 1}, too_many(most_values));
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::ParserException& error) {
    return syntax_error(error, text, path);
  } catch (const YAML::Exception& refusal) {
    return Place{path, refusal.mark.line + 1}.error("{}", refusal.msg);
  }
  return builder.take_root();
}

}  // namespace tidemark
