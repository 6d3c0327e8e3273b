#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "config/text/words.h"
#include "config/values.h"
#include "daemon/bridge/app.h"
#include "daemon/bridge/syncs.h"
#include "daemon/watchdog/watched_job.h"

namespace tidemark {
namespace {

constexpr std::size_t kMostFireTimes = 20;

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

// Those that differ.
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

// Null stays, since it undoes a default of the configuration.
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

}  // namespace

Result<SyncRequest> SyncRequest::read(const Json& body, Moment now) {
  SyncRequest sync{.as_of = now};
  const YamlNode* read_below = nullptr;
  TRY(read_json_fields(body, {{"integration", sync.integration, read_synced_name},
                              {"as_of", sync.as_of, read_moment},
                              {"defaults", read_below},
                              {"jobs", read_below}}));
  if (sync.integration.empty()) return fail("integration is missing; name the scheduler");
  // Or a slip would take every job for gone.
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

}  // namespace tidemark
