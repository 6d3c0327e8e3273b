#pragma once

#include <functional>

#include "daemon/jobs/feature.h"
#include "daemon/jobs/jobs.h"
#include "daemon/queries/overview.h"
#include "daemon/store_thread.h"

namespace tidemark {

// Answers the questions of the HTTP API and of the command line. The loop only takes a snapshot of
// what is live; the ledger's thread does the rest.
class Queries {
 public:
  Queries(Archive& archive, Jobs& jobs, const Runs& runs, const Features& features,
          std::function<Health()> health);

  // Root and the daemon's own user may ask about anyone's jobs. Others see only their own.
  void answer(const Caller& caller, const Json& question, const Respond& respond);
  void peer_left(const Peer& peer);
  void set_export_user_jobs(bool exported) { export_user_jobs_ = exported; }

 private:
  enum class Listing : std::uint8_t { jobs, dags, metrics };

  [[nodiscard]] JobKey resolve(uid_t owner, const std::string& name) const;
  static bool is_in(Listing listing, const JobKey& key);
  [[nodiscard]] JobViews snapshot(Listing listing) const;
  [[nodiscard]] JobView view_of(const JobKey& key) const;
  void answer_of_jobs(uid_t caller, const Json& question, const Respond& respond);
  [[nodiscard]] std::string features_metrics() const;
  void list(std::optional<uid_t> only, Listing listing, const Respond& respond);
  void read(const std::string& verb, const JobKey& key, const Json& question, bool trusted,
            const Respond& respond);
  Reply control(const std::string& verb, const JobKey& key);
  void control_durably(const std::string& verb, const JobKey& key, const Respond& respond);

  Archive& archive_;
  Jobs& jobs_;
  const Runs& runs_;
  const Features& features_;
  std::function<Health()> health_;
  bool export_user_jobs_ = false;
};

}  // namespace tidemark
