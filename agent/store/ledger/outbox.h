#pragma once

#include <functional>
#include <map>
#include <set>

#include "measure/verdict/verdict.h"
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
// Any other notification is tried for a day, and only while its failures may pass.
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

  // A copy to each reporter that its config has for its event. With none, `report` is not called.
  void post(Notification notification, const std::function<Report()>& report);
  // Ends the pauses between tries.
  void hurry();

  // With their jobs' settings of today. Each is under way until it is settled.
  std::vector<Notification> take_due(const ConfigOf& config_of, Moment now);
  [[nodiscard]] std::optional<Moment> next_due() const;
  // An error of the kind `unavailable` may pass.
  void settle(const std::string& id, const Status& outcome, Moment now);
  // The next try of a mail leaves these out.
  void settle_recipients(const std::string& id, std::set<std::string> recipients);
  void drop_older_than(Moment time);

  [[nodiscard]] std::size_t size() const { return waiting_.size(); }
  // Whether one that may go has had no answer yet.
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
  using Lane = std::pair<JobKey, ReporterKind>;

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
