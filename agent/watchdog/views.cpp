#include "watchdog/views.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "watchdog/moments.h"

namespace tidemark {
namespace {

constexpr Seconds kLongestSilence = std::chrono::days(366);

tl::unexpected<Error> no_such_job(const std::string& name) {
  return tl::unexpected(Error{fmt::format("there is no job '{}'", name), 404});
}

Result<Moment> end_of_silence(const Json& question, Moment now) {
  if (question.contains("for") == question.contains("until"))
    return fail("give one of 'for', such as 2h, and 'until', such as 2027-01-31T08:00");
  Moment until;
  if (question.contains("for")) {
    until = now + TRY(parse_duration(question["for"].get<std::string>()));
  } else {
    const std::string text = question["until"];
    const auto time = Schedule::parse("@reboot", "")->parse_time(text);
    if (!time)
      return fail("'{}' is not a time; write it like 2027-01-31T08:00+01:00", printable(text, 60));
    until = *time;
  }
  if (until <= now) return fail("that time has passed");
  if (until > now + kLongestSilence) return fail("a silence lasts a year at most");
  return until;
}

}  // namespace

Json describe_conditions(const WatchedJob& job) {
  Json conditions = Json::array();
  for (const Symptom& symptom : job.state.open)
    conditions.push_back({{"condition", name_of(symptom.condition())},
                          {"since", iso_time(symptom.since)},
                          {"detail", explain(symptom, job.expected)},
                          {"run_id", symptom.run_id.empty() ? Json() : Json(symptom.run_id)}});
  return conditions;
}

Json describe_silence(const WatchedJob& job, Moment now) {
  return job.state.is_silenced(now) ? Json(iso_time(*job.state.silenced_until)) : Json();
}

Result<Json> describe_alerts(Watchdog& watchdog, const AlertFilter& filter) {
  Json open = Json::array();
  for (const auto& [key, job] : watchdog.jobs()) {
    if (job.state.open.empty() || !filter.admits(key)) continue;
    for (const Json& condition : describe_conditions(job)) {
      open.push_back({{"job", key.name},
                      {"owner", key.owner},
                      {"origin", name_of(key.origin)},
                      {"silenced_until", describe_silence(job, watchdog.now())}});
      open.back().update(condition);
    }
  }
  Json alerts = TRY(load_alerts(watchdog.ledger().database(), filter));
  // Or a misspelt name would look like a job that is well.
  const auto is_meant = [&](const auto& entry) { return filter.admits(entry.first); };
  if (filter.job && alerts.empty() && std::ranges::none_of(watchdog.jobs(), is_meant) &&
      std::ranges::none_of(watchdog.ledger().jobs(), is_meant))
    return no_such_job(*filter.job);
  auto undelivered = watchdog.outbox().undelivered();
  for (Json& alert : alerts) {
    const std::string id = alert["id"];
    alert["undelivered"] = undelivered[id];
  }
  return Json{{"open", std::move(open)}, {"alerts", std::move(alerts)}};
}

Result<Json> answer_silence(Watchdog& watchdog, uid_t owner, const Json& question) {
  const std::string name = question.at("job");
  const auto key = watchdog.resolve(owner, name);
  if (!key) return no_such_job(name);
  std::optional<Moment> until;
  if (question.at("ask") == "silence") {
    const auto end = end_of_silence(question, watchdog.now());
    if (!end) return tl::unexpected(Error{end.error().message, 400});
    until = *end;
  }
  watchdog.silence(*key, until);
  return Json{{"name", name},
              {"silenced_until", describe_silence(*watchdog.find(*key), watchdog.now())}};
}

}  // namespace tidemark
