#include "base/redactor.h"
#include "base/text.h"
#include "config/sections.h"
#include "config/values.h"

namespace tidemark {
namespace {

Result<std::string> read_expected(const YamlNode& node) {
  constexpr std::size_t kLongest = 1000;
  std::string text = TRY(read_line(node));
  if (text.size() > kLongest) return node.error("is too long; the most is {} bytes", kLongest);
  return text;
}

Status read_budget(const YamlNode& node, WatchRules& rules) {
  if (node.is(YamlNode::Kind::null)) {
    rules.cpu_budget.reset();
    rules.memory_budget.reset();
  }
  return read_fields(node, {{"cpu", rules.cpu_budget, duration_from(0.001)},
                            {"memory", rules.memory_budget, size_between(64 * 1024)}});
}

Result<std::string> read_hidden_value(const YamlNode& node, const Sources& sources) {
  std::string secret = TRY(read_secret(node, sources));
  if (secret.size() < Redactor::kShortestSecret)
    return node.error("is too short to look for; the least is {} bytes", Redactor::kShortestSecret);
  return secret;
}

}  // namespace

std::vector<YamlField> rule_fields(WatchRules& rules) {
  return {{"grace", rules.grace, duration_from(0)},
          {"failuresBeforeAlert", rules.failures_before_alert, integer(1, 1'000'000)},
          {"expect", rules.expect, read_expected},
          {"stuckAfter", rules.stuck_after, duration_from(0.001)},
          {"maxDuration", rules.max_duration, duration_from(0.001)},
          {"minDuration", rules.min_duration, duration_from(0.001)},
          {"budget", rules, read_budget}};
}

std::vector<YamlField> watch_fields(JobConfig& job, const Sources& sources) {
  return rule_fields(job.watch) +
         std::vector<YamlField>{
             {"onAlert", job.on_alert, with(sources, read_event)},
             {"redact", job.redact, read_bool},
             {"secrets", job.secrets, list_of(with(sources, read_hidden_value))}};
}

Result<uid_t> read_owner(const YamlNode& node) {
  const std::string name = TRY(read_account(node));
  if (const auto number = to_number<uid_t>(name)) return *number;
  if (const auto uid = uid_of_account(name)) return *uid;
  return node.error("there is no user '{}'; give a name or a uid", name);
}

}  // namespace tidemark
