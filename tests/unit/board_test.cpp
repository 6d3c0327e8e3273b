// Host reports through the ledger to what the API shows, in stepped time.
#include "batch/fleet/board.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include "batch/fleet/fleet_store.h"
#include "store/ledger/ledger.h"
#include "support/scratch.h"

namespace tidemark {
namespace {

using testing::HasSubstr;

constexpr double kHourSeconds = 3600;
constexpr double kDaySeconds = 24 * kHourSeconds;

class PoolBoard : public testing::Test {
 protected:
  void configure(const std::string& yaml) {
    board.configure(load_config(scratch.write("c.yaml", yaml), Permissions::ignore).value());
  }

  // Gives why it was refused.
  std::string post(const std::string& key, const Json& record) {
    const Status stored =
        HostReport::from(key, {dump(record)}, now()).and_then([&](const HostReport& report) {
          return store_report(ledger.database(), report).map([&] {
            board.take(key, report.parts);
          });
        });
    return stored ? "" : stored.error().message;
  }

  void post_pool(const std::string& name, const std::string& domain) {
    ASSERT_EQ(post(name, {{"reading", {{"machine_domains", {{domain, 1}}}}}}), "");
  }

  // Times are seconds ago.
  Json worker(double submitted, std::optional<double> started = {},
              std::optional<double> finished = {}, const std::string& status = "") {
    return {{"queue", "q"},
            {"id", ++ids},
            {"submitted_at", time - submitted},
            {"started_at", started ? Json(time - *started) : Json()},
            {"finished_at", finished ? Json(time - *finished) : Json()},
            {"status", status}};
  }

  void post_workers(int count, const std::string& node, std::optional<double> started = 10) {
    Json workers = Json::array();
    for (int i = 0; i < count; ++i) {
      workers.push_back(worker(4 * kDaySeconds, started));
      workers.back()["node"] = node;
    }
    ASSERT_EQ(post("submit", {{"workers", workers}}), "");
  }

  void post_sample(const std::string& name, const char* job, double age, int claimed) {
    Json carrier = worker(age, age, 0, "success");
    carrier["queue"] = name;
    carrier["pool_sample"] = {{"schema", "pool-sample/1"},
                              {"sampled_at", iso_8601(from_unix_time(time - age))},
                              {"node", "nid7"},
                              {"job", job},
                              {"machine", {{"pending_jobs", 70}}},
                              {"partition", {{"nodes", {{"total", 10}, {"claimed", claimed}}}}}};
    ASSERT_EQ(post("submit", {{"workers", Json::array({carrier})}}), "");
  }

  [[nodiscard]] Moment now() const { return from_unix_time(time); }
  void survey() {
    board.take(survey_queues(ledger.database(), now()).value());
    board.attribute(now());
  }
  Queue queue(const std::string& name = "q") {
    survey();
    return board.queue(name, now()).value();
  }
  BatchPool pool(const std::string& name) {
    survey();
    return board.pool(name, now()).value();
  }
  bool has_queue(const std::string& name) {
    survey();
    return board.queue(name, now()).has_value();
  }
  bool has_pool(const std::string& name) {
    survey();
    return board.pool(name, now()).has_value();
  }
  std::string pool_of_queue() { return queue().pool.value_or(BatchPool()).name; }
  std::vector<PastReport> history(const std::string& key) {
    return report_history(ledger.database(), key, 100).value().reports;
  }

  test::Scratch scratch;
  Ledger ledger = Ledger::open(scratch.path() / "ledger").value();
  Board board;
  double time = 1.8e9;
  int ids = 0;
};

TEST_F(PoolBoard, APoolIsAbsentThenFreshThenStale) {
  configure("batchPools: [{name: farm, source: report}]");
  EXPECT_EQ(pool("farm").message, "Absent: no reading of this pool has arrived.");
  EXPECT_FALSE(pool("farm").fullness);
  EXPECT_FALSE(has_pool("other"));

  post("farm", {{"collected_at", iso_8601(now() - Seconds(30))},
                {"interval", 60},
                {"reading", {{"slots", {{"total", 8}, {"claimed", 2}}}}}});
  EXPECT_EQ(pool("farm").message, "Read 30.0 s ago.");
  time += 150;
  EXPECT_EQ(pool("farm").state, AgeState::fresh);
  time += 1;
  EXPECT_EQ(pool("farm").state, AgeState::stale);
  EXPECT_THAT(pool("farm").message, HasSubstr("Stale: read 3m 01s ago."));
  EXPECT_EQ(pool("farm").fullness, 0.25);
}

TEST_F(PoolBoard, AClockThatRunsAheadKeepsNothingFresh) {
  post("farm", {{"collected_at", time + kDaySeconds}, {"reading", Json::object()}});
  time += 901;
  EXPECT_EQ(pool("farm").state, AgeState::stale);
}

TEST_F(PoolBoard, PartitionableSlotsShowTheirCores) {
  post("farm", Json::parse(R"({"reading": {"partitionable": true,
      "slots": {"total": 2, "claimed": 1}, "cores": {"total": 64, "claimed": 1}}})"));
  EXPECT_EQ(pool("farm").fullness, 1.0 / 64);
  EXPECT_EQ(pool("farm").fullness_of, "cores");
}

TEST_F(PoolBoard, AFailedQueryIsSaidAndCostsNoAttribution) {
  post_pool("farm", "farm.test");
  post("farm", {{"reading", {{"error", "no collector"}}}});
  post_workers(1, "w.farm.test");
  const BatchPool shown = queue().pool.value();
  EXPECT_EQ(shown.state, AgeState::error);
  EXPECT_THAT(shown.message, HasSubstr("The query failed: no collector"));
  EXPECT_FALSE(shown.idle_ahead);
}

TEST_F(PoolBoard, AKeySpeaksOnlyForItsOwnPool) {
  post("mine", {{"pool", "theirs"}, {"reading", Json::object()}});
  EXPECT_FALSE(has_pool("theirs"));
  EXPECT_EQ(pool("mine").state, AgeState::fresh);
}

TEST_F(PoolBoard, CountsAQueuesWorkers) {
  Json workers{worker(500), worker(20), worker(900, {}, 800, "cancelled"),
               worker(kDaySeconds + 900, kDaySeconds + 800, kDaySeconds + 1, "success"),
               worker(7200 + 1000, 7200)};
  for (int wait = 1; wait <= 9; ++wait) workers.push_back(worker(60 + wait, 60, 30, "success"));
  ASSERT_EQ(post("submit", {{"workers", workers}}), "");
  EXPECT_EQ(Json::parse(to_json(queue().workers)), Json::parse(R"({
      "state": "fresh", "age_seconds": 0, "message": "Last heard from 0.00 ms ago.",
      "waiting": 2, "oldest_waiting_seconds": 500, "running": 1,
      "started_last_hour": 9, "started_last_day": 10,
      "median_wait_seconds": 5.5, "p90_wait_seconds": 9,
      "ended_last_day": {"success": 9, "cancelled": 1}})"));

  workers[0]["started_at"] = time;
  post("submit", {{"workers", Json::array({workers[0]})}});
  EXPECT_EQ(queue().workers.oldest_waiting_seconds, Seconds(20));
  EXPECT_EQ(queue().workers.running, 2);
  time += 2 * kDaySeconds;
  EXPECT_EQ(queue().workers.state, AgeState::stale);
  EXPECT_FALSE(queue().workers.median_wait_seconds);
  time += 6 * kDaySeconds;
  EXPECT_FALSE(has_queue("q"));
}

TEST_F(PoolBoard, AttributesOnFourFifthsOfWhatStartedLately) {
  post_pool("farm", "Farm.test");
  post_pool("office", "office.test");
  post_workers(50, "submit.office.test", std::nullopt);
  post_workers(50, "old.office.test", 2 * kDaySeconds + 1);
  EXPECT_THAT(queue().pool_message, HasSubstr("None of its workers has started"));
  post_workers(20, "nameless");
  EXPECT_THAT(queue().pool_message, HasSubstr("names have no domain"));
  post_workers(79, "slot1@w1.FARM.test");
  EXPECT_EQ(pool_of_queue(), "");
  post_workers(1, "w2.farm.test");
  EXPECT_EQ(pool_of_queue(), "farm");
  EXPECT_EQ(queue().attribution->evidence->started.value(), 100);
  EXPECT_EQ(queue().attribution->evidence->in_pool.value(), 80);
}

TEST_F(PoolBoard, PoolsThatShareTheDomainsGiveNoAnswer) {
  post_pool("one", "farm.test");
  post_pool("two", "farm.test");
  post_workers(5, "w.farm.test");
  EXPECT_EQ(pool_of_queue(), "");
  EXPECT_THAT(queue().pool_message, HasSubstr("Several pools"));
}

TEST_F(PoolBoard, AnAttributionHoldsForSixHours) {
  post_pool("one", "one.test");
  post_pool("two", "two.test");
  post_workers(1, "w.one.test");
  EXPECT_EQ(pool_of_queue(), "one");
  post_workers(9, "w.two.test");
  time += 6 * kHourSeconds - 1;
  EXPECT_EQ(pool_of_queue(), "one");
  time += 1;
  EXPECT_EQ(pool_of_queue(), "two");
}

TEST_F(PoolBoard, AListBeatsAPrefixWhichBeatsDomains) {
  post_pool("farm", "farm.test");
  post_workers(5, "w.farm.test");
  EXPECT_EQ(pool_of_queue(), "farm");
  configure("batchPools: [{name: far, source: sample, queuePrefix: q}]");
  EXPECT_EQ(pool_of_queue(), "far");
  post("host", {{"pool", "grid"}, {"queues", {"q", "unused"}}});
  EXPECT_EQ(pool_of_queue(), "grid");
  EXPECT_EQ(queue("unused").workers.state, AgeState::absent);
  EXPECT_FALSE(queue("unused").workers.waiting);
  post("host", {{"queues", Json::array()}});
  EXPECT_EQ(pool_of_queue(), "far");
}

TEST_F(PoolBoard, TheNewestSampleOfThreeDaysIsTheReading) {
  configure("batchPools: [{name: far, source: sample, queuePrefix: far-}]");
  EXPECT_EQ(pool("far").state, AgeState::absent);
  post_sample("far-cpu", "newest", 600, 9);
  post_sample("far-cpu", "late", 700, 1);
  post_sample("far-gpu", "older", 800, 2);
  post_sample("elsewhere", "foreign", 0, 3);
  EXPECT_EQ(pool("far").message, "Sampled by job newest on nid7, 10m 00s ago.");
  EXPECT_EQ(pool("far").fullness, 0.9);
  EXPECT_EQ(pool("far").idle_ahead, 70);
  time += 3 * kDaySeconds - 601;
  EXPECT_EQ(pool("far").state, AgeState::stale);
  time += 2;
  EXPECT_EQ(pool("far").state, AgeState::absent);
}

TEST_F(PoolBoard, ASilentNodeIsStaleAndAnExpectedOneAbsent) {
  configure("cluster: {observability: {expect: [a, b, self]}}");
  post("a", {{"interval", 15}, {"node", {{"cpu", {{"percent", 40}}}}}});
  EXPECT_EQ(board.nodes("self", now() + Seconds(45))[0].state, AgeState::fresh);
  const auto nodes = board.nodes("self", now() + Seconds(46));
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_EQ(nodes[0].state, AgeState::stale);
  EXPECT_EQ(nodes[0].node.value().cpu.value().percent, 40);
  EXPECT_EQ(nodes[1].state, AgeState::absent);
}

TEST_F(PoolBoard, NamesWhatIsMalformedAndStoresNoneOfIt) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {R"({"reading": []})", "reading must be a JSON object"},
      {R"({"reading": {"slots": {"total": -1}}})", "reading.slots.total must be a number"},
      {R"({"reading": {"queue": {"busiest": [null]}}})", "busiest[0] must be a JSON object"},
      {R"({"reading": {}, "collected_at": "2027-01-31T04:00:00"})", "with its zone"},
      {R"({"reading": {"claimed_fraction": 75}})", "claimed_fraction must be from 0 to 1"},
      {R"({"reading": {"cores": {"total": 1, "claimed": 2}}})", "claimed cores over all"},
      {R"({"workers": [{"queue": "q", "id": 1, "submitted_at": 9, "started_at": 1800003600}]})",
       "is in the future"},
      {R"({"interval": 0})", "interval must be over 0"},
      {R"({"queues": "q"})", "queues must be a list"},
      {R"({"node": {"cpu": {"percent": "high"}}})", "node.cpu.percent"},
      {R"({"workers": [{"queue": "q", "id": 1, "submitted_at": 9}, 7]})",
       "workers[1] must be a JSON object"},
      {R"({"workers": [{"queue": "local", "id": 1, "submitted_at": 9}]})", "this daemon's"},
      {R"({"workers": [{"queue": "q", "id": 1, "submitted_at": 9, "pool_sample": {}}]})",
       "pool-sample/1"},
      {R"({"workers": [{"queue": "q", "id": 1, "submitted_at": 9, "pool_sample": 3}]})",
       "workers[0].pool_sample must be a JSON object"},
      {R"({"workers": [{"queue": "q"}]})", "workers[0]: queue, id"}};
  for (const auto& [record, why] : cases)
    EXPECT_THAT(post("k", Json::parse(record)), HasSubstr(why));
  EXPECT_THAT(post("@local", Json::object()), HasSubstr("is not a key"));

  Json workers = Json::array();
  for (int i = 0; i <= 500; ++i) workers.emplace_back(worker(1))["queue"] = i;
  EXPECT_THAT(post("k", {{"workers", workers}}), HasSubstr("in 500 queues"));
  EXPECT_TRUE(history("k").empty());
  EXPECT_FALSE(has_queue("0"));
}

TEST_F(PoolBoard, AKeysHistoryIsBounded) {
  post("small", {{"n", 0}});
  for (int n = 1; n <= 35; ++n) post("large", {{"n", n}, {"text", std::string(500'000, 'x')}});
  const auto kept = history("large");
  ASSERT_EQ(kept.size(), 33);
  EXPECT_EQ(Json::parse(kept.back().record.text).at("n"), 35);
  EXPECT_EQ(history("small").size(), 1);
}

TEST_F(PoolBoard, TheConfigurationNamesItsMistakes) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"batchPools: [{name: a}]", "give both name and source"},
      {"batchPools: [{name: a, source: pbs}]", "not one of slurm"},
      {"batchPools: [{name: a, source: sample}]", "give queuePrefix or queues"},
      {"batchPools: [{name: a, source: slurm, collector: c}]", "needs 'source: condor'"},
      {"batchPools: [{name: a, source: report, interval: 5m}]", "slurm or condor"},
      {"batchPools: [{name: a, source: Slurm}, {name: a, source: condor}]", "two pools"},
      {"cluster: {observability: true}", "expected where to report"},
      {"cluster: {observability: {peers: [{url: 'https://hub.test'}]}}", "both url and token"},
      {"cluster: {observability: {peers: [{url: 'http://127.0.0.1.test', token: t}]}}", "clear"},
      {"cluster: {observability: {peers: [{url: 'http://[::1]@hub.test', token: t}]}}", "no user"}};
  for (const auto& [yaml, why] : cases) {
    const auto config = load_config(scratch.write("c.yaml", yaml), Permissions::ignore);
    EXPECT_THAT(config ? "" : config.error().message, HasSubstr(why)) << yaml;
  }
}

}  // namespace
}  // namespace tidemark
