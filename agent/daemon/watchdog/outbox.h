#pragma once

#include <functional>
#include <map>
#include <set>

#include "daemon/watchdog/watched_job.h"
#include "store/ledger/database.h"
#include "store/ledger/job_history.h"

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
  std::shared_ptr<const JobConfig> config;  // Where those are.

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
  // The next save writes every letter.
  void forget_saved() {
    for (const auto& [id, waiting] : waiting_) unsaved_.insert(id);
  }
  [[nodiscard]] bool has_unsaved() const { return !unsaved_.empty(); }

  // A copy to each reporter that its config has for its event. With none, `content` is not called.
  void post(Letter letter, const std::function<Json()>& content);
  // Ends the pauses between tries.
  void hurry();

  // With their jobs' settings of today. Each is under way until it is settled.
  std::vector<Letter> take_due(const std::map<JobKey, WatchedJob>& jobs, Moment now);
  [[nodiscard]] std::optional<Moment> next_due() const;
  // An error whose code is EAGAIN may pass.
  void settle(const std::string& id, const Status& outcome, Moment now);
  // Sets these fields of its content, for the next try.
  void amend(const std::string& id, const Json& fields);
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
    Letter letter;
    int failures = 0;
    std::optional<Moment> due;  // Empty while it is under way, or behind another.
    bool is_behind = false;
  };
  using Lane = std::pair<JobKey, std::string>;

  void add(Letter letter);
  void set_due(Waiting& waiting, std::optional<Moment> due);
  void leave_lane(const Letter& letter);
  void remove(Waiting& waiting);
  void note_loss(const Letter& letter, std::string_view why);

  std::map<std::string, Waiting> waiting_;  // Ids are in order of posting.
  std::set<std::pair<Moment, std::string>> timetable_;
  std::map<Lane, std::set<std::string>> alert_lanes_;
  std::set<std::string> unsaved_;
  Bytes held_ = 0;
  Count lost_ = 0;
};

}  // namespace tidemark
