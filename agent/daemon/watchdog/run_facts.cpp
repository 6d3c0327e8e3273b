#include "daemon/watchdog/run_facts.h"

#include <algorithm>

#include "base/text.h"
#include "daemon/watchdog/moments.h"
#include "model/json_field.h"

namespace tidemark {
namespace {

constexpr std::size_t kOutputInReport = 16 * 1024;
constexpr std::size_t kProgramsAtPeak = 3;

std::optional<double> amount_in(const Json& object, const char* key) {
  const Json& value = json_field(object, key);
  if (!value.is_number() || value < 0 || value > 1e18) return std::nullopt;
  return value.get<double>();
}

Json amount_or_null(const Json& object, const char* key) {
  return amount_in(object, key) ? object[key] : Json();
}

Json text_or_null(const Json& object, const char* key) {
  return json_field(object, key).is_string() ? object[key] : Json();
}

// From the start of a character.
std::string tail_of(std::string_view text) {
  text.remove_prefix(text.size() - std::min(text.size(), kOutputInReport));
  while (!text.empty() && (text.front() & 0xc0) == 0x80) text.remove_prefix(1);
  return std::string(text);
}

Json makers_of_peak(const Json& programs) {
  std::vector<std::pair<Bytes, std::string>> shares;
  for (const Json& program : programs)
    if (const auto share = amount_in(program, "peak_share_bytes");
        share > 0 && json_field(program, "name").is_string())
      shares.emplace_back(*share, printable(program["name"].get<std::string>(), 40));
  std::ranges::sort(shares, std::greater());
  shares.resize(std::min(shares.size(), kProgramsAtPeak));
  Json makers = Json::array();
  for (const auto& [bytes, name] : shares) makers.push_back({{"name", name}, {"bytes", bytes}});
  return makers;
}

Json command_line(const Json& command) {
  std::vector<std::string> words;
  for (const Json& word : command)
    if (word.is_string()) words.push_back(word);
  return words.empty() ? Json() : Json(std::vector{join(words)});
}

}  // namespace

EndedRun as_ended(const StoredRun& run, const Json& summary) {
  const Json& used = json_field(summary, "resources");
  return {run.figures.run_id,
          static_cast<Outcome>(run.figures.outcome),
          from_unix_time(run.figures.started_at),
          {amount_in(summary, "duration"), amount_in(used, "cpu_total_seconds"),
           amount_in(used, "max_memory_bytes")},
          json_field(summary, "expect_met") == false};
}

RunFacts RunFacts::of(const StoredRun& run) {
  Json record = Json::parse(run.summary);
  if (Json& used = record["resources"]; used.is_object()) used.update(Json::parse(run.lists));
  return of(record, run.output);
}

RunFacts RunFacts::of(const Json& whole_record, const KeptOutput& output) {
  const Json& used = json_field(whole_record, "resources");
  RunFacts facts{.peak = makers_of_peak(json_field(used, "programs")),
                 .stdout_tail = tail_of(output.out()),
                 .stderr_tail = tail_of(output.err())};
  Json& record = facts.record;
  record["command"] = command_line(json_field(whole_record, "command"));
  for (const char* key : {"run_id", "outcome", "error", "limit"})
    record[key] = text_or_null(whole_record, key);
  for (const char* key : {"exit_code", "signal", "duration"})
    record[key] = amount_or_null(whole_record, key);
  for (const char* key : {"cpu_total_seconds", "cpu_user_seconds", "cpu_system_seconds",
                          "max_rss_bytes", "max_memory_bytes"})
    record["resources"][key] = amount_or_null(used, key);
  record["resources"]["exact"] = json_field(used, "exact") != false;
  return facts;
}

RunFacts RunFacts::so_far(const std::string& run_id, const RunSize& size) {
  return of({{"run_id", run_id},
             {"duration", size.seconds.value_or(-1)},
             {"resources",
              {{"cpu_total_seconds", size.cpu_seconds.value_or(-1)},
               {"max_memory_bytes", static_cast<std::int64_t>(size.memory_bytes.value_or(-1))}}}},
            {});
}

Json RunFacts::size() const {
  if (record.is_null()) return nullptr;
  const Json& used = record["resources"];
  return {{"run_id", record["run_id"]},
          {"duration", record["duration"]},
          {"cpu_seconds", used["cpu_total_seconds"]},
          {"max_memory_bytes", used["max_memory_bytes"]},
          {"peak", peak}};
}

Json RunFacts::report(const JobKey& job, const std::string& event) const {
  return {{"event", event},
          {"job", job.name},
          {"run", record},
          {"stdout", stdout_tail},
          {"stderr", stderr_tail}};
}

}  // namespace tidemark
