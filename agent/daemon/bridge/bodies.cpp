#include "daemon/bridge/bodies.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "config/text/words.h"
#include "config/values.h"
#include "model/scalars.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostFireTimes = 20;
constexpr std::size_t kLongestLabel = 128;
constexpr std::size_t kLongestError = 4000;

Result<Moment> read_moment(const YamlNode& node) {
  const auto time = parse_iso_8601(TRY(read_line(node)));
  if (!time || unix_time(*time) < 0) return node.error("expected a time like 2027-01-31T08:00:00Z");
  return *time;
}

// A reporter's clock may be a little ahead of ours.
Status check_not_ahead(std::string_view what, Moment time, Moment now) {
  if (time <= now + kEarliestStart) return {};
  return fail("{} is in the future, since it is {} here; check the clocks", what, iso_8601(now));
}

// One of a job's schedules, as its scheduler describes it.
struct Trigger {
  std::string expression;
  std::optional<std::string> zone;
  std::string opaque;  // Why no expression describes it.
  std::vector<Moment> next;
};

Result<std::string> read_synced_name(const YamlNode& node) {
  std::string name = TRY(read_text(node));
  TRY(node.locate(check_job_name(name)));
  return name;
}

Status read_fire_times(const YamlNode& node, std::vector<Moment>& times) {
  if (items(&node).size() > kMostFireTimes) return node.error("the most is {}", kMostFireTimes);
  for (const YamlNode& item : items(&node)) times.push_back(TRY(read_moment(item)));
  return {};
}

// Leaves out the schedules that repeat the first.
Result<std::vector<Trigger>> read_triggers(const Json& schedules) {
  if (!schedules.is_array() && !schedules.is_null()) return fail("expected a list");
  std::vector<Trigger> triggers;
  for (const Json& schedule : schedules) {
    Trigger trigger;
    TRY(read_json_fields(schedule, {{"expression", trigger.expression, read_line},
                                    {"timezone", trigger.zone, read_line},
                                    {"opaque", trigger.opaque, read_line},
                                    {"next", trigger.next, read_fire_times}}));
    if (trigger.expression.empty() == trigger.opaque.empty())
      return fail("each has either an expression, or opaque and a reason");
    const auto meaning = [](const Trigger& one) {
      return std::tie(one.expression, one.zone, one.next);
    };
    if (triggers.empty() || meaning(triggers.front()) != meaning(trigger))
      triggers.push_back(std::move(trigger));
  }
  return triggers;
}

// Merges `layer` into `options`. A null is kept, since it undoes a default of the configuration.
Status lay_over(Json& options, const Json& layer) {
  if (layer.is_null()) return {};
  if (!layer.is_object()) return fail("expected an object");
  for (const auto& [key, value] : layer.items()) {
    Json& option = options[key];
    if (option.is_object() && value.is_object())
      option.update(value);
    else
      option = value;
  }
  return {};
}

Result<std::string> take_text(Json& options, const char* key) {
  const Json value = json_field(options, key);
  options.erase(key);
  if (!value.is_string() && !value.is_null()) return fail("options: {}: expected text", key);
  return value.is_string() ? value.get<std::string>() : "";
}

// Fails with the first of the scheduler's fire times that is not ours.
Status compare(const Schedule& ours, const std::vector<Moment>& theirs, Moment as_of) {
  for (std::size_t i = ours.period() ? 1 : 0; i < theirs.size(); ++i) {
    // The scheduler may have worked out its first a little before or after `as_of`.
    const Moment before =
        i > 0 ? theirs[i - 1] : std::min(theirs[0] - Seconds(1), as_of + kEarliestStart);
    const auto due = due_after(ours, before);
    if (!due || abs(*due - theirs[i]) >= Seconds(1))
      return fail("its scheduler fires it at {}, where we expect {}", iso_8601(theirs[i]),
                  due ? iso_8601(*due) : "nothing");
  }
  return {};
}

void drop_if_disputed(SyncedJob& job, const Trigger& trigger, Moment as_of) {
  Declaration& declared = job.declaration;
  const auto ours = Schedule::parse(declared.schedule, declared.zone);
  const Status agreed = ours ? compare(*ours, trigger.next, as_of) : fail("{}", ours.error());
  if (agreed) return;
  job.disputed = printable(trim(declared.schedule + ' ' + declared.zone), 200);
  job.why_unscheduled = printable(agreed.error().message, 300);
  declared.schedule.clear();
}

Result<SyncedJob> read_synced_job(const Json& entry, const Json& defaults, Moment as_of) {
  SyncedJob job;
  const YamlNode* read_below = nullptr;
  TRY(read_json_fields(
      entry,
      {{"name", job.name, read_synced_name}, {"schedules", read_below}, {"options", read_below}}));
  if (job.name.empty()) return fail("it has no name");
  const auto triggers = TRY(within("schedules", read_triggers(json_field(entry, "schedules"))));
  const Json& own = json_field(entry, "options");
  const Trigger* only = triggers.size() == 1 ? triggers.data() : nullptr;

  Json options = defaults;
  options["schedule"] = only != nullptr ? only->expression : "";
  if (only != nullptr && only->zone) options["timezone"] = *only->zone;
  TRY(within("options", lay_over(options, own)));
  job.declaration.schedule = TRY(take_text(options, "schedule"));
  job.declaration.zone = TRY(take_text(options, "timezone"));
  job.declaration.options.text = dump(options);

  if (!own.contains("schedule") && !triggers.empty()) {
    job.why_unscheduled =
        only != nullptr ? printable(only->opaque, 300) : "it has several schedules";
    if (job.why_unscheduled.empty()) drop_if_disputed(job, triggers.front(), as_of);
  }
  TRY(read_declaration(job.declaration, {}));
  return job;
}

Result<std::string> read_label(const YamlNode& node) {
  std::string label = TRY(read_line(node));
  if (label.size() > kLongestLabel) return node.error("the most is {} bytes", kLongestLabel);
  return label;
}

Result<double> read_figure(const YamlNode& node) {
  const auto number = to_number<double>(TRY(read_line(node)));
  if (number >= 0 && number < kLargestFigure) return number.value_or(0);
  return node.error("expected a number that is not negative");
}

Result<Outcome> read_outcome(const YamlNode& node) {
  for (const Outcome outcome :
       {Outcome::success, Outcome::failure, Outcome::timeout, Outcome::cancelled})
    if (node.text == name_of(outcome)) return outcome;
  return node.error("expected success, failure, timeout or cancelled");
}

std::vector<YamlField> start_fields(RunReport& report) {
  return {{"started_at", report.start.at, read_moment},
          {"trigger", report.start.trigger, read_label},
          {"attempt", report.start.attempt, integer(1, 1'000'000'000)},
          {"firing", report.start.firing, read_label},
          {"recovers", report.recovers, read_label}};
}

}  // namespace

Result<SyncRequest> SyncRequest::read(const Json& body, Moment now) {
  SyncRequest sync{.as_of = now};
  const YamlNode* read_below = nullptr;
  TRY(read_json_fields(body, {{"integration", sync.integration, read_synced_name},
                              {"as_of", sync.as_of, read_moment},
                              {"defaults", read_below},
                              {"jobs", read_below}}));
  if (sync.integration.empty()) return fail("integration is missing; name the scheduler");
  // A list that was left out by mistake would otherwise mark every job as gone.
  if (!json_field(body, "jobs").is_array())
    return fail("jobs must be a list, if only an empty one");
  TRY(check_not_ahead("as_of", sync.as_of, now));
  Json defaults = Json::object();
  TRY(within("defaults", lay_over(defaults, json_field(body, "defaults"))));

  std::set<std::string> names;
  for (const Json& entry : body["jobs"]) {
    const Json& name = json_field(entry, "name");
    const auto place = "job " + (name.is_string() ? printable(dump(name), 60)
                                                  : std::to_string(sync.jobs.size() + 1));
    sync.jobs.push_back(TRY(within(place, read_synced_job(entry, defaults, sync.as_of))));
    if (!names.insert(sync.jobs.back().name).second)
      return fail("{} is listed twice; give it once, with all its schedules", place);
  }
  return sync;
}

RunStart RunStart::of(const OpenRun& run) {
  RunStart start = from_json<RunStart>(run.note).value_or(RunStart());
  start.at = run.started_at;
  return start;
}

OpenRun RunStart::as_open(const std::string& run_id) const {
  return {.id = run_id, .started_at = at, .note = to_json(*this)};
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
    start -= Seconds(std::min(end.size.seconds.value_or(0), unix_time(now)));
  else if (!end.size.seconds)
    end.size.seconds = std::max(0.0, (now - start).count());
  TRY(check_not_ahead("the run's end", start + Seconds(end.size.seconds.value_or(0)), now));
  if (end.error && end.error->size() > kLongestError)
    return fail("error: the most is {} bytes; send the rest as output", kLongestError);
  if (!end.output) end.output = "";  // A run with no output fails the job's `expect`.
  return report;
}

Run reported_record(const std::string& run_id, const RunStart& start, const ReportedEnd& end) {
  const RunSize& size = end.size;
  Run run{{run_id, start.trigger, start.attempt},
          {.outcome = end.outcome, .error = end.error, .started_at = start.at}};
  if (size.seconds) run.end_after(Seconds(*size.seconds));
  if (size.cpu_seconds || size.memory_bytes)
    run.resources = {
        .source = "reported",
        .inexact_reasons = {"its scheduler reported these figures; we measured nothing"},
        .cpu_total_seconds = std::optional<Seconds>(size.cpu_seconds),
        .max_memory_bytes = size.memory_bytes};
  return run;
}

}  // namespace tidemark
