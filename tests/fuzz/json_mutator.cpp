// Changing bytes mostly breaks JSON's syntax, so a line that is JSON has its values changed
// instead.
#include <array>
#include <random>

#include "base/text.h"
#include "fuzz/targets.h"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace tidemark::fuzz {
namespace {

constexpr std::array kVerbs{
#define OPERATION(verb, ...) #verb,
#include "protocol/operations.def"
#undef OPERATION
};

class JsonMutator {
 public:
  explicit JsonMutator(unsigned seed) : random_(seed) {}

  std::optional<std::string> mutate_a_line(std::string_view text) {
    const auto lines = split(text, "\n");
    if (lines.empty() || below(8) == 0) return std::nullopt;
    const std::string_view line = lines[below(lines.size())];
    auto json = json_in(line);
    if (!json || json->empty()) return std::nullopt;
    if (json->contains("ask") && below(8) == 0)
      (*json)["ask"] = kVerbs.at(below(kVerbs.size()));
    else
      mutate(*json);
    return std::string(text).replace(line.begin() - text.begin(), line.size(), dump(*json));
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  // The root first.
  static std::vector<Json*> values_of(Json& root) {
    std::vector<Json*> values{&root};
    for (std::size_t next = 0; next < values.size(); ++next)
      if (Json& parent = *values[next]; parent.is_structured())
        for (Json& child : parent) values.push_back(&child);
    return values;
  }

  void mutate(Json& root) {
    static const Json kAwkward = Json::parse(R"([
      null, true, false, 0, 1, -1, 0.5, 1e-300, 1e18, 1e308, -1e308, 2147483648, 4294967296,
      9223372036854775807, 18446744073709551615, "", " ", "\u0000", "\u001b[2J\n", "nan", "inf",
      "1970-01-01T00:00:00+14:00", "2199-12-31T23:59:60Z", [], [null], [[]], {}, {"": {}}])");
    const auto values = values_of(root);
    Json& value = *values[below(values.size())];
    if (&value == &root || (value.is_structured() && !value.empty() && below(2) == 0))
      value.erase(std::next(value.begin(), static_cast<std::ptrdiff_t>(below(value.size()))));
    else if (value.is_string() && below(2) == 0)
      mutate_text(value.get_ref<std::string&>());
    else if (below(4) == 0)
      value = Json(*values[below(values.size())]);
    else
      value = kAwkward[below(kAwkward.size())];
  }

  static void mutate_text(std::string& text) {
    const std::size_t length = text.size();
    text.resize(length + 16);
    text.resize(LLVMFuzzerMutate(text.data(), length, text.size()));
  }

  std::minstd_rand random_;
};

}  // namespace
}  // namespace tidemark::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  const auto mutated = tidemark::fuzz::JsonMutator(seed).mutate_a_line({data, size});
  if (!mutated || mutated->size() > most) return LLVMFuzzerMutate(data, size, most);
  return mutated->copy(data, most);
}
