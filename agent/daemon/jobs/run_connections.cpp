// Receives what shims, and the agents of named runs, report of their runs over the socket.
#include "config/text/words.h"
#include "daemon/jobs/feature.h"

namespace tidemark {
namespace {

class RunConnections final : public Feature {
 public:
  RunConnections(Router& router, Runs& runs) : runs_(runs) {
    router.on(op::shim, [this](const Caller& caller, const Introduction& told) {
      if (is_started_by_us(told.origin)) introduce(caller, told, told);
    });
    // The owner of a named run may choose only its name, its id and its start.
    router.on(op::named, [this](const Caller& caller, const Introduction& told) {
      if (check_job_name(told.job) && check_job_name(told.run_id))
        introduce(caller,
                  {{told.run_id, "cli"}, told.job, Origin::cli, told.started_at, caller.uid}, told);
    });
    router.on(op::readings, [this](const Caller& caller, const ReadingList& list) {
      if (LiveRun* run = live_run_of(caller))
        for (const Reading& reading : list.readings) run->take(reading);
    });
    router.on(op::output, [this](Caller& caller, Nothing) {
      if (LiveRun* run = live_run_of(caller); run != nullptr && run->shim)
        run->output = KeptOutput::unpack(std::move(caller.body));
    });
    router.on(op::detail, [this](const Caller& caller, RunDetail told) {
      if (const LiveRun* run = live_run_of(caller); run != nullptr && run->on_detail)
        run->on_detail(std::move(told.detail));
    });
    router.on(op::end, std::bind_front(&RunConnections::end, this));
    router.on_disconnect([this](const Peer& peer) {
      if (const auto gone = headers_.extract(&peer); gone && gone.mapped().origin == Origin::cli)
        runs_.leave(gone.mapped());
    });
  }

 private:
  void introduce(const Caller& caller, const RunHeader& header, const Introduction& introduction) {
    if (!headers_.emplace(caller.peer, header).second) return;
    if (!introduction.ended) runs_.join(header, caller.pid);
    LiveRun* run = runs_.find(header);
    if (run == nullptr) return;
    run->agent = caller.peer->weak_from_this();
    // The run's readings count from the end of its wait for the pool.
    if (introduction.admitted_at) run->header.started_at = *introduction.admitted_at;
  }

  LiveRun* live_run_of(const Caller& caller) {
    const auto found = headers_.find(caller.peer);
    return found != headers_.end() ? runs_.find(found->second) : nullptr;
  }

  // A shim holds on to a result that is not in the spool, for as long as the ledger may take it.
  void end(Caller& caller, RunEnding ending, const Respond<Nothing>& respond) {
    const auto found = headers_.find(caller.peer);
    if (found == headers_.end())
      return respond(fail(ErrorKind::invalid, "no run has been introduced"));
    const bool is_shim = is_started_by_us(found->second.origin);
    const bool spooled = is_shim && ending.spooled;
    KeptOutput output;
    if (is_shim) output = KeptOutput::unpack(std::move(caller.body));
    runs_.end(found->second, std::move(ending.result.record), output,
              [respond, is_shim, spooled](const Status& stored) {
                if (spooled) return;
                if (stored || (is_shim && stored.error().kind != ErrorKind::unavailable))
                  return respond(Nothing());
                respond(tl::unexpected(stored.error()));
              });
    if (spooled) respond(Nothing());
  }

  Runs& runs_;
  std::map<const Peer*, RunHeader> headers_;
};

}  // namespace

std::unique_ptr<Feature> open_run_connections(const Core& core) {
  return std::make_unique<RunConnections>(core.router, core.runs);
}

}  // namespace tidemark
