// Against a real Slurm and a real HTCondor.
#include "exec/subprocess.h"
#include "pools/site.h"

namespace tidemark::test {
namespace {

using testing::HasSubstr;

class BatchSystems : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS_ROOT();
    NEEDS(access("/usr/sbin/slurmctld", X_OK) == 0, "Slurm");
  }
};

// n1, which is in two partitions, becomes mixed, n2 allocated and n3 drained.
constexpr const char* kSlurmLoad = R"(set -e
  submit() { sbatch -Q -o /dev/null --wrap 'sleep 600' "$@"; }
  scontrol update NodeName=n3 State=DRAIN Reason=test
  submit -A maps -w n1 --array 1-6%2
  submit -A chips -w n2 -c 4
  submit -A chips -w n2 -c 2 --begin now+1hour
  submit --hold)";

TEST_F(BatchSystems, SlurmIsReadRightWhateverTheCallersSettings) {
  const Site site("with-slurm");
  site.must(kSlurmLoad);
  const auto read = [&] {
    return site.json_of(
        "TZ=Pacific/Kiritimati SLURM_TIME_FORMAT=relative SQUEUE_STATES=R SINFO_PARTITION=gpu "
        "agent pool read --slurm --pool hpc");
  };
  EXPECT_TRUE(comes_to(read, R"({
      "/pool": "hpc",
      "/reading/slots": {"total": 3, "claimed": 2, "unclaimed": 0,
                         "by_state": {"mixed": 1, "allocated": 1, "drained": 1}},
      "/reading/cores": {"total": 12, "claimed": 6}, "/reading/claimed_core_fraction": 0.5,
      "/reading/queue/running": 3, "/reading/queue/idle": 5, "/reading/queue/held": 1,
      "/reading/queue/busiest/0": {"name": "maps", "running": 2, "idle": 4, "held": 0},
      "/reading/machine_domains": {"slurm.test": 3}})"_json));
  EXPECT_THAT(read()["reading"]["queue"]["oldest_idle_seconds"].get<double>(), Between(0, 600));

  const Json sample = site.json_of("srun -Q -A maps -p gpu agent pool sample");
  EXPECT_TRUE(comes_to([&] { return Json(sample); }, R"({
      "/schema": "pool-sample/1", "/node": "n1", "/machine/pending_jobs": 6,
      "/account/name": "maps", "/account/running_jobs": 3, "/account/pending_nodes": 4,
      "/partition/name": "gpu", "/partition/nodes/total": 1, "/partition/nodes/claimed": 1})"_json));
  EXPECT_THAT(sample["account"]["oldest_pending_seconds"].get<double>(), Between(0, 600));
  EXPECT_EQ(
      site.json_of("agent pool sample --partition main --account MAPS")["account"]["pending_jobs"],
      4);
  EXPECT_THAT(site.shell("agent pool sample").err, HasSubstr("not a Slurm job"));

  site.must("slurm-daemon stop controller");
  const Json failed = site.json_of("agent pool read --slurm --timeout 0.3")["reading"];
  EXPECT_THAT(failed["error"].dump(), HasSubstr("sinfo timed out"));
  EXPECT_TRUE(failed["slots"].is_null());
  EXPECT_TRUE(failed["queue"].contains("error"));
}

TEST_F(BatchSystems, TheDaemonReadsSlurmOnItsIntervalAndAttributesAQueue) {
  Site site("with-slurm");
  site.must(kSlurmLoad);
  site.start_daemon("batchPools: [{name: hpc, source: slurm, interval: 1s, timeout: 3s}]");
  const auto time = std::time(nullptr);
  const Json worker{{"queue", "maps"},
                    {"id", 1},
                    {"submitted_at", time - 90},
                    {"started_at", time},
                    {"node", "n2.slurm.test"}};
  ASSERT_EQ(site.post("/api/host-reports/farm/", Json{{"workers", {worker}}}.dump()), 200);
  const auto queue = [&] { return site.get("/api/queues/maps"); };
  EXPECT_TRUE(
      comes_to(queue, R"({"/pool/name": "hpc", "/pool/state": "fresh", "/pool/idle_ahead": 5,
      "/attribution/by": "domains", "/workers/median_wait_seconds": 90})"_json));
  EXPECT_TRUE(eventually([&] {
    return testing::Value(site.shell("agent pool").out,
                          testing::ContainsRegex("maps +0 +- +1 .* hpc +67% of nodes +5"));
  }));

  site.must("slurm-daemon stop controller");
  EXPECT_TRUE(comes_to(queue, R"({"/pool/state": "error", "/pool/fullness": null})"_json));
  site.must("slurm-daemon start controller");
  EXPECT_TRUE(comes_to(queue, R"({"/pool/state": "fresh", "/pool/idle_ahead": 5})"_json));
}

TEST_F(BatchSystems, ADagsJobsAreAQueuesWorkersAndCarryASample) {
  Site site("with-slurm");
  site.start_daemon("batchPools: [{name: far, source: sample, queuePrefix: slurm-}]");
  site.folder().write("dag.yaml", R"(
name: pair
tasks:
  - {id: a, command: 'until [ -e go ]; do sleep 0.05; done', resources: {lic: 2}}
  - {id: b, command: 'until [ -e go ]; do sleep 0.05; done', resources: {lic: 2}})");
  Running run =
      site.start("exec agent dag run dag.yaml --executor slurm --state-folder dags --json");
  const auto queue = [&] { return site.get("/api/queues/slurm-main"); };
  EXPECT_TRUE(comes_to(queue, R"({"/workers/waiting": 1, "/workers/running": 1,
                                  "/pool/state": "absent"})"_json));

  site.folder().write("go", "");
  const Json tasks = Json::parse(run.finish().out)["tasks"];
  EXPECT_TRUE(comes_to(queue, R"({"/workers/waiting": 0, "/workers/running": 0,
      "/workers/started_last_hour": 2, "/workers/ended_last_day": {"success": 2},
      "/pool/state": "fresh", "/pool/reading/slots/total": 3})"_json));
  const Json sample = queue()["pool"]["sample"];
  const Json& carrier = tasks[tasks["a"]["batch_job"] == sample["job"] ? "a" : "b"];
  EXPECT_EQ(carrier["pool_sample"]["sampled_at"], sample["sampled_at"]);
  EXPECT_EQ(carrier["node"], sample["node"]);
}

TEST_F(BatchSystems, HTCondorIsReadAndReported) {
  ASSERT_TRUE(output_of({TIDEMARK_POOL_SCRIPTS "/fetch-condor", TIDEMARK_BUILD "/condor"}));
  Site site("with-condor '" TIDEMARK_BUILD "/condor'");
  site.must(R"(set -e
    submit() {
      printf '%s\n' executable=/bin/sleep arguments=600 should_transfer_files=NO \
        request_memory=10 request_disk=1 "$@" | condor_submit
    }
    submit request_cpus=3 'queue 2'
    submit request_cpus=9 'queue 4'
    submit hold=true queue)");
  const auto read = [&] {
    return site.json_of("agent pool read --condor --collector 127.0.0.1:9618");
  };
  EXPECT_TRUE(comes_to(read, R"({
      "/reading/slots": {"total": 3, "claimed": 2, "unclaimed": 1,
                         "by_state": {"Claimed": 2, "Unclaimed": 1}},
      "/reading/cores": {"total": 8, "claimed": 6}, "/reading/partitionable": true,
      "/reading/queue/busiest": [{"name": "tester@node.condor.test", "running": 2, "idle": 4, "held": 1}],
      "/reading/machine_domains": {"condor.test": 1}})"_json));

  site.start_daemon("");
  const std::string report = fmt::format(
      "TIDEMARK_REPORT_TOKEN={} agent pool report --condor --pool farm --url http://127.0.0.1:9745",
      Site::kReporterToken);
  const auto pool = [&] { return site.get("/api/pools/farm"); };
  site.must(report + " --queue short --queue long");
  EXPECT_EQ(site.json_of("agent pool --json")["queues"][1]["pool"]["name"], "farm");
  EXPECT_TRUE(
      comes_to(pool, R"({"/fullness": 0.75, "/fullness_of": "cores", "/idle_ahead": 4})"_json));

  site.must(report + " --collector 127.0.0.1:9619");  // Nothing listens there.
  EXPECT_THAT(pool()["message"].dump(), HasSubstr("Failed to connect"));
  EXPECT_TRUE(
      comes_to(pool, R"({"/state": "error", "/history/0/1": 0.75, "/history/1/1": null})"_json));
}

}  // namespace
}  // namespace tidemark::test
