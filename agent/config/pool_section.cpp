#include "base/units.h"
#include "config/sections.h"
#include "config/values.h"
#include "measure/proc/node_counters.h"

namespace tidemark {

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

Amounts with_host_defaults(Amounts pool) {
  const NodeCounters node = read_node_counters("");
  pool.emplace("cpu_slots", usable_cpus(node));
  pool.emplace("memory_mb", node.memory.total.value_or(0) / kMiB * 9 / 10);
  return pool;
}

}  // namespace tidemark
