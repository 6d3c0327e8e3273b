#pragma once

#include "batch/fleet/board.h"
#include "daemon/fleet/own_jobs.h"
#include "daemon/fleet/rounds.h"
#include "daemon/jobs/feature.h"

namespace tidemark {

// Batch pools, queues and the fleet. Every answer comes from what is stored: none waits for a
// collector or a peer.
class Fleet : public Feature {
 public:
  explicit Fleet(const Core& core);

  // A claim on the daemon's pool has been made, granted or ended.
  void note_local(QueueWorker worker) { workers_.note_local(std::move(worker)); }

  void configure(const Config& config) override;
  void stop() override { workers_.flush(); }
  bool answer(const Caller& caller, const Json& question, const Respond& respond) override;
  void peer_left(const Peer& peer) override { workers_.client_left(peer); }
  void child_ended(pid_t pid, int /*wait_status*/) override { rounds_.child_ended(pid); }
  void add_metrics(Exposition& out) const override;

 private:
  void answer_anyone(const std::string& verb, const std::string& name, const Respond& respond);
  void answer_trusted(const std::string& verb, const Json& question, const Respond& respond);
  void show_pool(const std::string& name, const Respond& respond);
  void show_fleet(const Respond& respond);
  void show_report(const std::string& key, const Respond& respond);
  void show_history(const std::string& key, std::size_t limit, const Respond& respond);
  void keep(const std::string& key, const Json& record, const Respond& respond);
  void forget(const std::string& key, const Respond& respond);

  void survey(std::function<void(const Status&)> then);
  void survey_within(Seconds delay);

  EventLoop& loop_;
  Archive& archive_;
  Board board_;
  OwnNode node_;
  OwnWorkers workers_;
  Rounds rounds_;
  Instant survey_due_ = Instant::max();
  Instant rested_at_;  // Until then, answers come from the last survey.
  EventLoop::Wait survey_timer_;
};

}  // namespace tidemark
