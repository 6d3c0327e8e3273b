#include "exec/grant.h"

#include <cctype>

#include "base/text.h"
#include "base/units.h"

namespace tidemark {
namespace {

constexpr const char* kVisibleDevices = "CUDA_VISIBLE_DEVICES";

std::string variable_for(std::string_view resource) {
  std::string name = "TIDEMARK_GRANT_";
  for (const unsigned char letter : resource)
    name += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  return name;
}

}  // namespace

std::map<std::string, std::string> grant_variables(const Amounts& needs,
                                                   const std::vector<std::string>& gpus) {
  std::map<std::string, std::string> variables;
  for (const auto& [resource, amount] : needs)
    variables[variable_for(resource)] = std::to_string(amount);
  if (needs.contains(kGpu)) variables[kVisibleDevices] = join(gpus, ",");
  return variables;
}

std::optional<std::string> gpu_name(std::size_t index) {
  const char* visible = getenv(kVisibleDevices);
  if (visible == nullptr) return std::to_string(index);
  const auto names = split(visible, ", ");
  return index < names.size() ? std::optional<std::string>(names[index]) : std::nullopt;
}

Result<Amounts> parse_needs(std::string_view text) {
  Amounts needs;
  for (const std::string_view need : split(text, ",")) {
    const auto sides = split(need, "=");
    if (sides.size() != 2 || trim(sides[0]).empty())
      return fail("'{}' is not a need; write it like gpu=1", need);
    const std::string_view resource = trim(sides[0]);
    const Amount amount = TRY(parse_amount(resource, trim(sides[1])));
    if (!needs.emplace(resource, amount).second) return fail("{} is named twice", resource);
  }
  if (needs.empty()) return fail("name a need, like gpu=1");
  return needs;
}

}  // namespace tidemark
