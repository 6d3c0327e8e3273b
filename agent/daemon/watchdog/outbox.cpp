#include "daemon/watchdog/outbox.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/units.h"
#include "daemon/watchdog/moments.h"
#include "store/ledger/ledger.h"

namespace tidemark {
namespace {

constexpr Seconds kLongestPause{300};
constexpr Seconds kLifeOfAReport = std::chrono::days(1);
// The reporter may object to that one alert, which must not hold up the job's others for ever.
constexpr int kRefusalsInLane = 10;
// Half of it is kept for alerts.
constexpr Bytes kMostHeld = 128 * kMiB;

Bytes weight_of(const Letter& letter) { return letter.content.size() + kKiB; }

bool has_reporter(const JobConfig& job, std::string_view event, std::string_view reporter) {
  const Reporters* reporters = reporters_for(job, event);
  if (reporters == nullptr) return reporter == "mail" && !job.mail_output_to.empty();
  if (reporter == "shell") return reporters->shell.has_value();
  return reporter == "webhook" ? reporters->webhook.has_value() : reporters->mail.has_value();
}

}  // namespace

const Reporters* reporters_for(const JobConfig& job, std::string_view event) {
  if (event == "alert") return &job.on_alert;
  if (event == "success") return &job.on_success;
  if (event == "failure") return &job.on_failure;
  return event == "permanent_failure" ? &job.on_permanent_failure : nullptr;
}

Status Outbox::load(Database& database) {
  for (auto& row : TRY(database.run("SELECT * FROM outbox ORDER BY id"))) {
    const auto text = [&](std::size_t column) {
      return std::get<std::string>(std::move(row[column]));
    };
    add({text(3), key_in(row), text(4), text(5), text(6), from_unix_time(std::get<double>(row[7])),
         text(8)});
  }
  return {};
}

Status Outbox::save(Database& database) const {
  for (const std::string& id : unsaved_) {
    const auto found = waiting_.find(id);
    if (found == waiting_.end()) {
      TRY(database.run("DELETE FROM outbox WHERE id = ?", {id}));
      continue;
    }
    const Letter& letter = found->second.letter;
    TRY(database.run("REPLACE INTO outbox VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     key_parameters(letter.job, {id, letter.event, letter.reporter, letter.alert_id,
                                                 unix_seconds(letter.posted_at), letter.content})));
  }
  return {};
}

void Outbox::post(Letter letter, const std::function<Json()>& content) {
  for (const char* reporter : {"shell", "webhook", "mail"}) {
    if (!has_reporter(*letter.config, letter.event, reporter)) continue;
    if (letter.content.empty()) letter.content = dump(content());
    letter.id = new_ordered_id(letter.posted_at);
    letter.reporter = reporter;
    if (held_ + weight_of(letter) > (letter.is_alert() ? kMostHeld : kMostHeld / 2)) {
      note_loss(letter, "too many are waiting");
      continue;
    }
    unsaved_.insert(letter.id);
    add(letter);
  }
}

void Outbox::add(Letter letter) {
  held_ += weight_of(letter);
  Waiting& waiting = waiting_[letter.id];
  waiting.letter = std::move(letter);
  if (const Letter& added = waiting.letter; added.is_alert()) {
    auto& lane = alert_lanes_[{added.job, added.reporter}];
    lane.insert(added.id);
    if (lane.size() > 1) {
      waiting.is_behind = true;
      return;
    }
  }
  set_due(waiting, Moment());
}

void Outbox::set_due(Waiting& waiting, std::optional<Moment> due) {
  if (waiting.due) timetable_.erase({*waiting.due, waiting.letter.id});
  waiting.due = due;
  if (due) timetable_.emplace(*due, waiting.letter.id);
}

void Outbox::leave_lane(const Letter& letter) {
  const auto lane = alert_lanes_.find({letter.job, letter.reporter});
  if (lane == alert_lanes_.end() || lane->second.erase(letter.id) == 0) return;
  if (lane->second.empty()) {
    alert_lanes_.erase(lane);
    return;
  }
  Waiting& next = waiting_.at(*lane->second.begin());
  if (std::exchange(next.is_behind, false)) set_due(next, Moment());
}

void Outbox::remove(Waiting& waiting) {
  const std::string id = waiting.letter.id;
  set_due(waiting, std::nullopt);
  leave_lane(waiting.letter);
  held_ -= weight_of(waiting.letter);
  unsaved_.insert(id);
  waiting_.erase(id);
}

void Outbox::note_loss(const Letter& letter, std::string_view why) {
  ++lost_;
  log_error(fmt::format("{}: its {} report by {} is dropped: {}", letter.job.name, letter.event,
                        letter.reporter, why));
}

void Outbox::hurry() {
  for (auto& [id, waiting] : waiting_)
    if (waiting.due) set_due(waiting, Moment());
}

std::vector<Letter> Outbox::take_due(const std::map<JobKey, WatchedJob>& jobs, Moment now) {
  std::vector<Letter> letters;
  // Nothing is put off for so long unless the clock has gone back.
  if (next_due() > now + 2 * kLongestPause) hurry();
  while (!timetable_.empty() && timetable_.begin()->first <= now) {
    Waiting& waiting = waiting_.at(timetable_.begin()->second);
    Letter& letter = waiting.letter;
    set_due(waiting, std::nullopt);
    const auto job = jobs.find(letter.job);
    if (job != jobs.end() && has_reporter(*job->second.config, letter.event, letter.reporter))
      letter.config = job->second.config;
    else if (waiting.failures > 0)
      letter.config.reset();  // Those of a job that has just been removed get one try.
    if (letter.config) {
      letters.push_back(letter);
    } else {
      note_loss(letter, "that reporter is no longer configured");
      remove(waiting);
    }
  }
  return letters;
}

bool Outbox::has_untried() const {
  return std::ranges::any_of(waiting_, [](const auto& entry) {
    return entry.second.failures == 0 && !entry.second.is_behind;
  });
}

std::optional<Moment> Outbox::next_due() const {
  return timetable_.empty() ? std::nullopt : std::optional(timetable_.begin()->first);
}

void Outbox::settle(const std::string& id, const Status& outcome, Moment now) {
  const auto found = waiting_.find(id);
  if (found == waiting_.end()) return;
  Waiting& waiting = found->second;
  const Letter& letter = waiting.letter;
  if (outcome) return remove(waiting);
  const bool refused = outcome.error().code != EAGAIN;
  if (!letter.is_alert() && (refused || now - letter.posted_at > kLifeOfAReport)) {
    ++lost_;
    return remove(waiting);
  }
  set_due(waiting, now + std::min(Seconds(std::exp2(waiting.failures++)), kLongestPause));
  if (refused && waiting.failures >= kRefusalsInLane) leave_lane(letter);
}

void Outbox::amend(const std::string& id, const Json& fields) {
  const auto found = waiting_.find(id);
  if (found == waiting_.end()) return;
  Letter& letter = found->second.letter;
  Json content = Json::parse(letter.content);
  content.update(fields);
  held_ -= weight_of(letter);
  letter.content = dump(content);
  held_ += weight_of(letter);
  unsaved_.insert(id);
  leave_lane(letter);  // Those who have it must not wait for the one who has not.
}

void Outbox::drop_older_than(Moment time) {
  // One that was never tried may have waited out a long stop.
  for (auto next = waiting_.begin(); next != waiting_.end();)
    if (Waiting& waiting = next++->second;
        waiting.letter.posted_at < time && waiting.failures > 0) {
      note_loss(waiting.letter, "it is older than state.retention");
      remove(waiting);
    }
}

std::map<std::string, std::vector<std::string>> Outbox::undelivered() const {
  std::map<std::string, std::vector<std::string>> reporters;
  for (const auto& [id, waiting] : waiting_)
    if (waiting.letter.is_alert())
      reporters[waiting.letter.alert_id].push_back(waiting.letter.reporter);
  return reporters;
}

}  // namespace tidemark
