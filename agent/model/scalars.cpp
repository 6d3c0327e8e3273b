#include "model/scalars.h"

#include <algorithm>

#include "base/text.h"

namespace tidemark {
namespace {

constexpr std::size_t kLongestPostedLabel = 512;
constexpr std::size_t kLongestWord = 256;

void keep_largest(Counts& counts, std::size_t most) {
  std::ranges::stable_sort(counts, std::greater(),
                           [](const auto& entry) { return entry.second.value; });
  counts.resize(std::min(counts.size(), most));
  for (auto& [name, count] : counts) name = printable(name, kLongestWord);
}

}  // namespace

void Figure::write_json(JsonWriter& writer) const {
  const bool is_whole = value == std::trunc(value) && std::abs(value) <= kLargestFigure;
  is_whole ? writer.write(static_cast<std::int64_t>(value)) : writer.write(value);
}

void Figure::read_json(const JsonReader& reader) {
  value = reader.is_number() ? reader.number() : -1;
  if (value < 0 || value > kLargestFigure)
    reader.refuse(fmt::format("must be a number from 0 to {:g}", kLargestFigure));
}

void Label::read_json(const JsonReader& reader) {
  assign(printable(reader.text(), kLongestPostedLabel));
}

void Word::read_json(const JsonReader& reader) {
  assign(reader.is_number() ? reader.json() : reader.text());
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  if (size() > kLongestWord || std::ranges::any_of(*this, is_control) ||
      (reader.is_number() && find_first_of(".e") != npos))
    reader.refuse(fmt::format("must be one line of up to {} bytes", kLongestWord));
}

Counts Counts::largest(const ByName<Count>& counts, std::size_t most) {
  Counts kept;
  for (const auto& [name, count] : counts)
    if (count > 0) kept.emplace_back(name, count);
  keep_largest(kept, most);
  return kept;
}

Status Counts::after_read() {
  keep_largest(*this, kMostPostedItems);
  return {};
}

}  // namespace tidemark
