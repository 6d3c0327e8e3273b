// Numbers, names and counts as other hosts may post them. Reading one bounds it.
#pragma once

#include <map>

#include "base/json.h"

namespace tidemark {

inline constexpr std::size_t kMostPostedItems = 64;
inline constexpr double kLargestFigure = 1e18;

// A number that is not negative. It is written without a fraction if it has none.
struct Figure {
  using JsonForm = double;
  double value = 0;

  Figure() = default;
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Figure(Number number) : value(static_cast<double>(number)) {}
  operator double() const { return value; }

  void write_json(JsonWriter& writer) const;
  void read_json(const JsonReader& reader);
};

// Text for people. Reading makes it printable, and cuts it to 512 characters.
struct Label : std::string {
  Label() = default;
  Label(std::string text) : std::string(std::move(text)) {}
  void read_json(const JsonReader& reader);
};

// A name or an id: one line of up to 256 bytes, or a whole number. Reading refuses anything else.
struct Word : std::string {
  Word() = default;
  Word(std::string text) : std::string(std::move(text)) {}
  void read_json(const JsonReader& reader);
};

// A list of which reading keeps the first 64.
template <typename Item>
struct ShortList : std::vector<Item> {
  Status after_read() {
    this->resize(std::min(this->size(), kMostPostedItems));
    return {};
  }
};

// Keyed by text, and searched without copying it.
template <typename Value>
using ByName = std::map<std::string, Value, std::less<>>;

// Counts by name, largest first. Reading keeps the 64 largest.
struct Counts : std::vector<std::pair<std::string, Figure>> {
  // The `most` largest that are not 0. Equals stay in the order of their names.
  static Counts largest(const ByName<Count>& counts, std::size_t most);
  Status after_read();
};

}  // namespace tidemark
