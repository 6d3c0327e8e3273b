#include "daemon/bridge/bridge.h"

#include <nlohmann/json.hpp>

#include "config/text/words.h"
#include "daemon/bridge/reported_runs.h"
#include "daemon/bridge/syncs.h"

namespace tidemark {
namespace {

class Bridge final : public Feature {
 public:
  explicit Bridge(const Core& core) : core_(core) {
    on_report(op::bridge_sync, [this](App& app, const AppSync&, const Json& body) {
      return syncs_.take(app, body);
    });
    on_run_report(op::bridge_open, &ReportedRuns::open);
    on_run_report(op::bridge_close, &ReportedRuns::close);
    on_run_report(op::bridge_take_back, &ReportedRuns::take_back);
  }

 private:
  // `take` runs on the store's thread. An error of no other kind is the app's mistake.
  template <typename Request, typename Reply, typename Take>
  void on_report(const Operation<Request, Reply>& operation, Take take) {
    core_.router.on(operation, [this, take](const Caller&, const Request& request,
                                            const Respond<Reply>& respond) {
      const auto carry_out = [take, request](Watchdog& watchdog) -> Result<Reply> {
        App app = TRY(App::named(request.app, watchdog));
        return take(app, request, TRY(parse_json(request.body.text)));
      };
      core_.store.change(
          [carry_out](Watchdog& watchdog) {
            return classified(ErrorKind::invalid, carry_out(watchdog));
          },
          respond);
    });
  }

  template <typename Take>
  void on_run_report(const Operation<AppRunReport, AppRunReply>& operation, Take take) {
    on_report(operation,
              [this, take](App& app, const AppRunReport& report,
                           const Json& body) -> Result<AppRunReply> {
                const RunName run{TRY(app.key_of(report.job)), report.run};
                if (!check_job_name(run.id)) return fail("a run's id has the form of a job's name");
                const bool changed = TRY((runs_.*take)(app, run, body));
                return AppRunReply{run.job.name, run.id, changed};
              });
  }

  Core core_;
  // These two belong to the store's thread.
  Syncs syncs_;
  ReportedRuns runs_;
};

}  // namespace

std::unique_ptr<Feature> open_bridge(const Core& core) { return std::make_unique<Bridge>(core); }

}  // namespace tidemark
