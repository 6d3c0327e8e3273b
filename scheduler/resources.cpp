#include "tidemark/resources.h"

#include <algorithm>

namespace tidemark {

std::string amounts_text(const Amounts& amounts) {
  std::string text;
  for (const auto& [resource, amount] : amounts)
    text.append(text.empty() ? "" : ", ").append(resource + '=' + std::to_string(amount));
  return text;
}

Checked<void> check_capacities(const Amounts& capacities) {
  for (const auto& capacity : capacities)
    if (capacity.second < 0)
      return tl::unexpected("the pool has a negative amount: " + amounts_text({capacity}));
  return {};
}

Checked<void> check_need(const Amounts& need, const Amounts& capacities) {
  for (const auto& part : need) {
    const auto& [resource, amount] = part;
    if (amount < 0) return tl::unexpected("needs a negative amount: " + amounts_text({part}));
    if (const Amount capacity = amount_of(capacities, resource); amount > capacity)
      return tl::unexpected("needs " + amounts_text({part}) + ", but the pool has " +
                            amounts_text({{resource, capacity}}));
  }
  return {};
}

bool Requirements::fits(const Amounts& available) const {
  return std::ranges::all_of(
      resources, [&](const auto& part) { return part.second <= amount_of(available, part.first); });
}

}  // namespace tidemark
