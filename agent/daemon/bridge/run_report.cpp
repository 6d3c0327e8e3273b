#include "daemon/bridge/run_report.h"

#include "base/text.h"
#include "config/values.h"
#include "daemon/bridge/app.h"
#include "daemon/jobs/runs.h"
#include "daemon/watchdog/json_fields.h"
#include "daemon/watchdog/moments.h"
#include "model/without_end.h"

namespace tidemark {
namespace {

constexpr std::size_t kLongestLabel = 128;
constexpr std::size_t kLongestError = 4000;

Result<std::string> read_label(const YamlNode& node) {
  std::string label = TRY(read_line(node));
  if (label.size() > kLongestLabel) return node.error("the most is {} bytes", kLongestLabel);
  return label;
}

Result<double> read_figure(const YamlNode& node) {
  const auto number = to_number<double>(TRY(read_line(node)));
  if (number >= 0 && number < 1e18) return number.value_or(0);
  return node.error("expected a number that is not negative");
}

Result<Outcome> read_outcome(const YamlNode& node) {
  for (const Outcome outcome :
       {Outcome::success, Outcome::failure, Outcome::timeout, Outcome::cancelled})
    if (node.text == kOutcomeNames.at(static_cast<std::size_t>(outcome))) return outcome;
  return node.error("expected success, failure, timeout or cancelled");
}

std::vector<YamlField> start_fields(RunReport& report) {
  return {{"started_at", report.start.at, read_moment},
          {"trigger", report.start.trigger, read_label},
          {"attempt", report.start.attempt, integer(1, 1'000'000'000)},
          {"firing", report.start.firing, read_label},
          {"recovers", report.recovers, read_label}};
}

Json reported_resources(Json blank, const RunSize& size) {
  for (Json& value : blank)
    if (value.is_number() || value.is_object()) value = nullptr;
  blank.update(
      {{"source", "reported"},
       {"exact", false},
       {"inexact_reasons", {"its scheduler reported these figures; we measured nothing"}}});
  if (size.cpu_seconds) blank["cpu_total_seconds"] = *size.cpu_seconds;
  if (size.memory_bytes) blank["max_memory_bytes"] = static_cast<Bytes>(*size.memory_bytes);
  return blank;
}

}  // namespace

RunStart RunStart::of(const OpenRun& run) {
  const Json note = Json::parse(run.note);
  return {run.started_at, note.at("trigger"), note.at("attempt"), note.at("firing")};
}

OpenRun RunStart::as_open(const std::string& run_id) const {
  return {.id = run_id,
          .started_at = at,
          .note = dump({{"trigger", trigger}, {"attempt", attempt}, {"firing", firing}})};
}

Result<RunReport> RunReport::read_open(const Json& body, Moment now) {
  RunReport report{.start = {.at = now}};
  TRY(read_json_fields(body, start_fields(report)));
  TRY(check_not_ahead("started_at", report.start.at, now));
  return report;
}

Result<RunReport> RunReport::read_close(const Json& body, const OpenRun* opened, Moment now) {
  RunReport report{.start = opened != nullptr ? RunStart::of(*opened) : RunStart{.at = now}};
  ReportedEnd& end = report.end;
  TRY(read_json_fields(
      body, start_fields(report) +
                std::vector<YamlField>{{"outcome", end.outcome, read_outcome},
                                       {"duration_seconds", end.size.seconds, read_figure},
                                       {"cpu_seconds", end.size.cpu_seconds, read_figure},
                                       {"max_memory_bytes", end.size.memory_bytes, read_figure},
                                       {"error", end.error, read_text},
                                       {"output", end.output, read_text}}));
  if (!body.contains("outcome")) return fail("outcome is missing");
  Moment& start = report.start.at;
  if (opened == nullptr && !body.contains("started_at"))
    start -= Seconds(std::min(end.size.seconds.value_or(0), unix_seconds(now)));
  else if (!end.size.seconds)
    end.size.seconds = std::max(0.0, (now - start).count());
  TRY(check_not_ahead("the run's end", start + Seconds(end.size.seconds.value_or(0)), now));
  if (end.error && end.error->size() > kLongestError)
    return fail("error: the most is {} bytes; send the rest as output", kLongestError);
  if (!end.output) end.output = "";  // It then lacks whatever is expected.
  return report;
}

Json reported_record(const std::string& run_id, const RunStart& start, const ReportedEnd& end) {
  const RunSize& size = end.size;
  RunRecord record{.outcome = end.outcome,
                   .error = end.error,
                   .started_at = std::chrono::round<std::chrono::microseconds>(start.at),
                   .duration = Seconds(size.seconds.value_or(0))};
  if (size.cpu_seconds || size.memory_bytes) record.resources.emplace();
  Json json = run_fields({.run_id = run_id, .trigger = start.trigger, .attempt = start.attempt});
  json.update(to_json(record));
  if (record.resources) json["resources"] = reported_resources(json["resources"], size);
  return size.seconds ? json : without_end(json);
}

}  // namespace tidemark
