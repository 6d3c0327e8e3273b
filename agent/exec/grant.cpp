#include "exec/grant.h"

#include <cctype>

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

Variables grant_variables(const Amounts& needs, const std::vector<std::string>& gpus) {
  Variables variables;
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

}  // namespace tidemark
