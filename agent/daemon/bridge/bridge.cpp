#include "daemon/bridge/bridge.h"

#include "config/text/job_name.h"
#include "daemon/bridge/reported_runs.h"
#include "daemon/bridge/syncs.h"
#include "daemon/store_thread.h"

namespace tidemark {
namespace {

class Bridge final : public Feature {
 public:
  explicit Bridge(Archive& archive) : archive_(archive) {}

  bool answer(const Caller& caller, const Json& question, const Respond& respond) override {
    if (!question.at("ask").get<std::string>().starts_with("bridge_")) return false;
    if (is_trusted(caller.uid))
      archive_.change(
          [this, question](Watchdog& watchdog) {
            return Reply::from(carry_out(watchdog, question), Reply::bad_request);
          },
          respond);
    else
      respond(Reply::refusal(Reply::forbidden, "only an app's token may report for it"));
    return true;
  }

 private:
  Result<Json> carry_out(Watchdog& watchdog, const Json& question) {
    const Json& verb = question.at("ask");
    const Json& body = question.at("body");
    App app = TRY(App::named(question.at("app"), watchdog));
    if (verb == "bridge_sync") return syncs_.take(app, body);

    const RunName run{TRY(app.key_of(question.at("job"))), question.at("run")};
    if (!check_job_name(run.id)) return fail("a run's id has the form of a job's name");
    const bool changed = TRY(take_report(verb, app, run, body));
    return Json{{"job", run.job.name}, {"run_id", run.id}, {"changed", changed}};
  }

  Result<bool> take_report(const Json& verb, App& app, const RunName& run, const Json& body) {
    if (verb == "bridge_open") return runs_.open(app, run, body);
    if (verb == "bridge_close") return runs_.close(app, run, body);
    return runs_.take_back(app, run);
  }

  Archive& archive_;
  // These two belong to the archive's thread.
  Syncs syncs_;
  ReportedRuns runs_;
};

}  // namespace

std::unique_ptr<Feature> open_bridge(const Core& core) {
  return std::make_unique<Bridge>(core.archive);
}

}  // namespace tidemark
