#include "daemon/watchdog/views.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "daemon/watchdog/moments.h"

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

JsonText describe_symptom(const Symptom& symptom, const WatchedJob& job) {
  return JsonText::object({{"condition", name_of(symptom.condition())},
                           {"since", iso_time(symptom.since)},
                           {"detail", explain(symptom, job)},
                           {"run_id", JsonText::unless_empty(symptom.run_id)},
                           {"from_baseline", symptom.is_from_baseline()}});
}

Result<Json> forget_job(Watchdog& watchdog, const JobKey& key) {
  const auto conflict = [&](const char* why) {
    return tl::unexpected(Error{fmt::format("{} {}", key.name, why), 409});
  };
  const WatchedJob* job = watchdog.find(key);
  if (is_started_by_us(key.origin) || (job != nullptr && job->is_defined()))
    return conflict("comes from a configuration, a crontab or an app");
  if (job != nullptr && std::ranges::count(job->state.running, false, &OpenRun::written_off) > 0)
    return conflict("is running");
  TRY(watchdog.forget(key));
  return Json{{"name", key.name}};
}

Result<Json> accept_level(Watchdog& watchdog, const JobKey& key) {
  Json accepted = Json::array();
  for (const Condition condition : watchdog.accept(key)) accepted.push_back(name_of(condition));
  const WatchedJob& job = *watchdog.find(key);
  if (accepted.empty() && !job.state.open.empty())
    return tl::unexpected(Error{fmt::format("{} has no regression to accept: {}", key.name,
                                            explain(job.state.open.front(), job)),
                                409});
  return Json{{"name", key.name}, {"accepted", std::move(accepted)}};
}

}  // namespace

JsonText describe_conditions(const WatchedJob& job) {
  return JsonText::array(job.state.open,
                         [&](const Symptom& symptom) { return describe_symptom(symptom, job); });
}

JsonText describe_silence(const WatchedJob& job, Moment now) {
  return job.state.is_silenced(now) ? JsonText(iso_time(*job.state.silenced_until)) : JsonText();
}

Result<JsonText> describe_alerts(Watchdog& watchdog, const AlertFilter& filter) {
  std::vector<JsonText> open;
  for (const auto& [key, job] : watchdog.jobs()) {
    if (!filter.admits(key)) continue;
    for (const Symptom& symptom : job.state.open) {
      open.push_back(JsonText::object({{"job", key.name},
                                       {"owner", key.owner},
                                       {"origin", name_of(key.origin)},
                                       {"silenced_until", describe_silence(job, watchdog.now())}}));
      open.back().add_all(describe_symptom(symptom, job));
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
  return JsonText::object({{"open", JsonText::array(open)}, {"alerts", JsonText::of(alerts)}});
}

Result<Json> answer_change(Watchdog& watchdog, uid_t owner, const Json& question) {
  const std::string name = question.at("job");
  const auto key = watchdog.resolve(owner, name);
  if (!key) return no_such_job(name);
  if (question.at("ask") == "forget") return forget_job(watchdog, *key);
  if (question.at("ask") == "accept") return accept_level(watchdog, *key);
  std::optional<Moment> until;
  if (question.at("ask") == "silence") {
    const auto end = end_of_silence(question, watchdog.now());
    if (!end) return tl::unexpected(Error{end.error().message, 400});
    until = *end;
  }
  watchdog.silence(*key, until);
  return Json{{"name", name},
              {"silenced_until", describe_silence(*watchdog.find(*key), watchdog.now()).parsed()}};
}

}  // namespace tidemark
