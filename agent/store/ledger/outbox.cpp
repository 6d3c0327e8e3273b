#include "store/ledger/outbox.h"

#include <algorithm>

#include "base/identity.h"
#include "base/log.h"
#include "store/ledger/ledger.h"

namespace tidemark {
namespace {

constexpr RetryPolicy kBetweenTries{.maximum_retries = -1};
constexpr Seconds kLifeOfAReport = std::chrono::days(1);
// After this many refusals an alert leaves its lane, so that it holds up the job's others no more.
constexpr int kRefusalsInLane = 10;
// The most memory for waiting notifications. Half is reserved for alerts.
constexpr Bytes kMostHeld = 128 * kMiB;

Bytes weight_of(const Notification& notification) { return notification.report.text.size() + kKiB; }

bool has_reporter(const JobConfig& job, ReportEvent event, ReporterKind kind) {
  const Reporters* reporters = job.reporters_for(event);
  if (reporters == nullptr) return kind == ReporterKind::mail && !job.mail_output_to.empty();
  return (kind == ReporterKind::shell && reporters->shell) ||
         (kind == ReporterKind::webhook && reporters->webhook) ||
         (kind == ReporterKind::mail && reporters->mail);
}

}  // namespace

Status Outbox::load(Database& database) {
  for (auto& row : TRY(database.run("SELECT * FROM outbox ORDER BY id"))) {
    const auto event = enum_named<ReportEvent>(row.text(4));
    const auto reporter = enum_named<ReporterKind>(row.text(5));
    if (!event || !reporter) continue;
    Encoded<Report> report{{row.take_text(8)}};
    add({row.text(3), key_in(row), *event, *reporter, row.text(6), *row.time(7),
         std::move(report)});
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
    const Notification& notification = found->second.notification;
    TRY(database.run(
        "REPLACE INTO outbox VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        key_parameters(
            notification.job,
            {id, name_of(notification.event), name_of(notification.reporter), notification.alert_id,
             unix_time(notification.posted_at), notification.report.text})));
  }
  return {};
}

void Outbox::post(Notification notification, const std::function<Report()>& report) {
  for_each_enumerator<ReporterKind>([&](ReporterKind reporter) {
    if (!has_reporter(*notification.config, notification.event, reporter)) return;
    if (notification.id.empty()) notification.report.text = to_json(report(), JsonStyle::summary);
    notification.id = new_ordered_id(notification.posted_at);
    notification.reporter = reporter;
    if (held_ + weight_of(notification) > (notification.is_alert() ? kMostHeld : kMostHeld / 2))
      return note_loss(notification, "too many are waiting");
    unsaved_.insert(notification.id);
    add(notification);
  });
}

void Outbox::add(Notification notification) {
  held_ += weight_of(notification);
  Waiting& waiting = waiting_[notification.id];
  waiting.notification = std::move(notification);
  if (const Notification& added = waiting.notification; added.is_alert()) {
    auto& lane = alert_lanes_[{added.job, added.reporter}];
    lane.insert(added.id);
    waiting.is_behind = lane.size() > 1;
  }
  if (!waiting.is_behind) set_due(waiting, Moment());
}

void Outbox::set_due(Waiting& waiting, std::optional<Moment> due) {
  if (waiting.due) timetable_.erase({*waiting.due, waiting.notification.id});
  waiting.due = due;
  if (due) timetable_.emplace(*due, waiting.notification.id);
}

void Outbox::leave_lane(const Notification& notification) {
  const auto lane = alert_lanes_.find({notification.job, notification.reporter});
  if (lane == alert_lanes_.end() || lane->second.erase(notification.id) == 0) return;
  if (lane->second.empty()) {
    alert_lanes_.erase(lane);
    return;
  }
  Waiting& next = waiting_.at(*lane->second.begin());
  if (std::exchange(next.is_behind, false)) set_due(next, Moment());
}

void Outbox::remove(Waiting& waiting) {
  const std::string id = waiting.notification.id;
  set_due(waiting, std::nullopt);
  leave_lane(waiting.notification);
  held_ -= weight_of(waiting.notification);
  unsaved_.insert(id);
  waiting_.erase(id);
}

void Outbox::note_loss(const Notification& notification, std::string_view why) {
  ++lost_;
  log_error(fmt::format("{}: its {} report by {} is dropped: {}", notification.job.name,
                        name_of(notification.event), name_of(notification.reporter), why));
}

void Outbox::hurry() {
  for (auto& [id, waiting] : waiting_)
    if (waiting.due) set_due(waiting, Moment());
}

std::vector<Notification> Outbox::take_due(const ConfigOf& config_of, Moment now) {
  std::vector<Notification> notifications;
  // Nothing is put off for so long unless the clock has gone back.
  if (next_due() > now + 2 * kBetweenTries.maximum_delay) hurry();
  while (!timetable_.empty() && timetable_.begin()->first <= now) {
    Waiting& waiting = waiting_.at(timetable_.begin()->second);
    Notification& notification = waiting.notification;
    set_due(waiting, std::nullopt);
    if (auto config = config_of(notification.job);
        config && has_reporter(*config, notification.event, notification.reporter))
      notification.config = std::move(config);
    else if (waiting.failures > 0)
      notification.config.reset();  // A removed job's reports get only their first try.
    if (notification.config) {
      notifications.push_back(notification);
    } else {
      note_loss(notification, "that reporter is no longer configured");
      remove(waiting);
    }
  }
  return notifications;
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
  const Notification& notification = waiting.notification;
  if (outcome) return remove(waiting);
  const bool refused = outcome.error().kind != ErrorKind::unavailable;
  if (!notification.is_alert() && (refused || now - notification.posted_at > kLifeOfAReport)) {
    ++lost_;
    return remove(waiting);
  }
  set_due(waiting, now + *kBetweenTries.delay_after(++waiting.failures));
  if (refused && waiting.failures >= kRefusalsInLane) leave_lane(notification);
}

void Outbox::settle_recipients(const std::string& id, std::set<std::string> recipients) {
  const auto found = waiting_.find(id);
  if (found == waiting_.end()) return;
  Notification& notification = found->second.notification;
  auto report = from_json<Report>(notification.report.text);
  if (!report) return;
  report->settled_recipients = std::move(recipients);
  held_ -= weight_of(notification);
  notification.report.text = to_json(*report, JsonStyle::summary);
  held_ += weight_of(notification);
  unsaved_.insert(id);
  leave_lane(notification);  // One failing recipient must not hold up the others' next alerts.
}

void Outbox::drop_older_than(Moment time) {
  // A notification that was never tried is kept, since the daemon may have been stopped for long.
  for (auto next = waiting_.begin(); next != waiting_.end();)
    if (Waiting& waiting = next++->second;
        waiting.notification.posted_at < time && waiting.failures > 0) {
      note_loss(waiting.notification, "it is older than state.retention");
      remove(waiting);
    }
}

std::map<std::string, std::vector<std::string>> Outbox::undelivered() const {
  std::map<std::string, std::vector<std::string>> reporters;
  for (const auto& [id, waiting] : waiting_)
    if (waiting.notification.is_alert())
      reporters[waiting.notification.alert_id].emplace_back(name_of(waiting.notification.reporter));
  return reporters;
}

}  // namespace tidemark
