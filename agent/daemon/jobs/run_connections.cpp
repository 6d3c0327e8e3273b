#include "daemon/jobs/run_connections.h"

#include "config/text/words.h"

namespace tidemark {

RunConnections::RunConnections(Router& router, Runs& runs) : runs_(runs) {
  router.on(op::shim, [this](const Caller& caller, const Introduction& told) {
    if (is_started_by_us(told.origin)) introduce(caller, told, told);
  });
  // Of a named run's header, only its name, id and start are its owner's to choose.
  router.on(op::named, [this](const Caller& caller, const Introduction& told) {
    if (check_job_name(told.job) && check_job_name(told.run_id))
      introduce(caller, {{told.run_id, "cli"}, told.job, Origin::cli, told.started_at, caller.uid},
                told);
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

void RunConnections::introduce(const Caller& caller, const RunHeader& header,
                               const Introduction& introduction) {
  if (!headers_.emplace(caller.peer, header).second) return;
  if (!introduction.ended) runs_.join(header, caller.pid);
  LiveRun* run = runs_.find(header);
  if (run == nullptr) return;
  run->agent = caller.peer->weak_from_this();
  // Its readings count from the end of its wait for the pool.
  if (introduction.admitted_at) run->header.started_at = *introduction.admitted_at;
}

LiveRun* RunConnections::live_run_of(const Caller& caller) {
  const auto found = headers_.find(caller.peer);
  return found != headers_.end() ? runs_.find(found->second) : nullptr;
}

// A shim holds on to a result that is not in the spool, for as long as the ledger may take it.
void RunConnections::end(Caller& caller, RunEnding ending, const Respond<Nothing>& respond) {
  const auto found = headers_.find(caller.peer);
  if (found == headers_.end())
    return respond(fail(ErrorKind::invalid, "no run has been introduced"));
  const bool is_shim = is_started_by_us(found->second.origin);
  const bool spooled = is_shim && ending.spooled;
  runs_.end(found->second, std::move(ending.result.record),
            is_shim ? KeptOutput::unpack(std::move(caller.body)) : KeptOutput(),
            [respond, is_shim, spooled](const Status& stored) {
              if (spooled) return;
              if (stored || (is_shim && stored.error().kind != ErrorKind::unavailable))
                return respond(Nothing());
              respond(tl::unexpected(stored.error()));
            });
  if (spooled) respond(Nothing());
}

}  // namespace tidemark
