#pragma once

#include <map>
#include <set>

#include "ledger/database.h"
#include "ledger/job_history.h"
#include "watchdog/watched_job.h"

namespace tidemark {

// One report, for one reporter.
struct Letter {
  std::string id;
  JobKey job;
  // alert, success, failure or permanent_failure; or output, which cron mails.
  std::string event;
  std::string reporter;  // shell, webhook or mail.
  std::string alert_id;
  Moment posted_at;
  std::string content;  // JSON. It holds none of the reporter's settings, which are secrets.
  // Where those are. Null if the configuration no longer has that reporter.
  std::shared_ptr<const JobConfig> config;

  [[nodiscard]] bool is_alert() const { return event == "alert"; }
};

// Null for an event that has no reporters to configure.
const Reporters* reporters_for(const JobConfig& job, std::string_view event);

// The letters that no reporter has confirmed yet, and when to try each.
//
// An alert is tried until it is confirmed, and waits for the job's earlier alerts to that reporter.
// Any other letter is tried for a day, and only while its failures may pass.
class Outbox {
 public:
  Status load(Database& database);
  // Writes what has changed, within the caller's transaction.
  Status save(Database& database) const;
  void saved() { unsaved_.clear(); }
  [[nodiscard]] bool has_unsaved() const { return !unsaved_.empty(); }

  // A letter to each reporter that the job has for the event.
  void post(const JobKey& job, const std::shared_ptr<const JobConfig>& config,
            const std::string& event, const Json& content, Moment now);
  // Points the letters at their jobs' settings of today, and makes them due.
  void readdress(const std::map<JobKey, WatchedJob>& jobs);

  // Each of these is under way until it is settled.
  std::vector<Letter> take_due(Moment now);
  [[nodiscard]] std::optional<Moment> next_due() const;
  // An error whose code is EAGAIN may pass.
  void settle(const std::string& id, const Status& outcome, Moment now);
  void drop_older_than(Moment time);

  [[nodiscard]] std::size_t size() const { return waiting_.size(); }
  [[nodiscard]] bool holds(const std::string& id) const { return waiting_.contains(id); }
  // The reporters that have yet to confirm, by alert.
  [[nodiscard]] std::map<std::string, std::vector<std::string>> undelivered() const;

 private:
  struct Waiting {
    Letter letter;
    int failures = 0;
    std::optional<Moment> due;  // Empty while it is under way, or behind another.
  };
  using Lane = std::pair<JobKey, std::string>;

  void add(Letter letter);
  void set_due(Waiting& waiting, std::optional<Moment> due);
  void remove(const std::string& id);

  std::map<std::string, Waiting> waiting_;  // Ids are in order of posting.
  std::set<std::pair<Moment, std::string>> timetable_;
  std::map<Lane, std::vector<std::string>> alert_lanes_;
  std::set<std::string> unsaved_;
  Bytes held_ = 0;
};

// Unique, and greater than any before.
std::string new_ordered_id(Moment now);

}  // namespace tidemark
