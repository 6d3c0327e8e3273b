#pragma once

#include <functional>
#include <map>
#include <set>

#include "config/config.h"
#include "model/job.h"
#include "store/ledger/database.h"

namespace tidemark {

// One report, for one reporter.
struct Notification {
  std::string id;
  JobKey job;
  ReportEvent event = ReportEvent::alert;
  ReporterKind reporter = ReporterKind::shell;
  std::string alert_id;
  Moment posted_at;
  Encoded<Report> report;
  std::shared_ptr<const JobConfig> config;  // It has the reporter's settings.

  [[nodiscard]] bool is_alert() const { return event == ReportEvent::alert; }
};

// The notifications that no reporter has confirmed yet, and when to try each.
//
// An alert is tried until it is confirmed, and waits for the job's earlier alerts to that reporter.
// Any other notification is tried for a day, and only while its failures are temporary.
class Outbox {
 public:
  // Gives null for a job that is not known.
  using ConfigOf = std::function<std::shared_ptr<const JobConfig>(const JobKey&)>;

  Status load(Database& database);
  // Writes what has changed, within the caller's transaction.
  Status save(Database& database) const;
  void saved() { unsaved_.clear(); }
  // The next save writes every notification.
  void forget_saved() {
    for (const auto& [id, waiting] : waiting_) unsaved_.insert(id);
  }
  [[nodiscard]] bool has_unsaved() const { return !unsaved_.empty(); }

  // Queues a copy of the notification for each reporter that the job has for the event. `report`
  // makes the content, and is called only if there is such a reporter.
  void post(Notification notification, const std::function<Report()>& report);
  // Ends the pauses between tries.
  void hurry();

  // Gives the notifications that are due, with their jobs' current settings. None is given again
  // until settle() has been called for it.
  std::vector<Notification> take_due(const ConfigOf& config_of, Moment now);
  [[nodiscard]] std::optional<Moment> next_due() const;
  // Takes the outcome of a try. An error of the kind `unavailable` is temporary; others are
  // refusals.
  void settle(const std::string& id, const Status& outcome, Moment now);
  // Notes the recipients that the next try of a mail leaves out.
  void settle_recipients(const std::string& id, std::set<std::string> recipients);
  void drop_older_than(Moment time);

  [[nodiscard]] std::size_t size() const { return waiting_.size(); }
  // Whether any notification awaits the outcome of its first try, and is not behind another alert.
  [[nodiscard]] bool has_untried() const;
  [[nodiscard]] Count lost() const { return lost_; }
  [[nodiscard]] bool holds(const std::string& id) const { return waiting_.contains(id); }
  // The reporters that have yet to confirm, by alert.
  [[nodiscard]] std::map<std::string, std::vector<std::string>> undelivered() const;

 private:
  struct Waiting {
    Notification notification;
    int failures = 0;
    std::optional<Moment> due;  // Empty while it is under way, or behind another.
    bool is_behind = false;
  };
  using Lane = std::pair<JobKey, ReporterKind>;  // The alerts of a lane go one at a time, in order.

  void add(Notification notification);
  void set_due(Waiting& waiting, std::optional<Moment> due);
  void leave_lane(const Notification& notification);
  void remove(Waiting& waiting);
  void note_loss(const Notification& notification, std::string_view why);

  std::map<std::string, Waiting> waiting_;  // Ids are in order of posting.
  std::set<std::pair<Moment, std::string>> timetable_;
  std::map<Lane, std::set<std::string>> alert_lanes_;
  std::set<std::string> unsaved_;
  Bytes held_ = 0;
  Count lost_ = 0;
};

}  // namespace tidemark
