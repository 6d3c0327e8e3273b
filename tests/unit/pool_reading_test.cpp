// What Slurm's and HTCondor's clients print, counted.
#include <gmock/gmock.h>

#include <sstream>

#include <nlohmann/json.hpp>
#include "batch/query.h"

namespace tidemark {
namespace {

using testing::HasSubstr;

template <typename Tally>
Result<Tally> tally_from(Result<Tally> (*parse)(std::istream&), const std::string& text) {
  std::istringstream output(text);  // NOLINT(misc-const-correctness): parse reads from it.
  return parse(output);
}

template <typename Value>
Json shown(const Value& value) {
  return Json::parse(to_json(value));
}

PoolReading slurm_reading(const std::string& nodes, const std::string& jobs) {
  return pool_reading("slurm", tally_from(parse_slurm_nodes, nodes),
                      tally_from(parse_slurm_jobs, jobs), from_unix_time(5000));
}

PoolReading condor_reading(const std::string& slots, const std::string& schedds = "") {
  return pool_reading("condor", tally_from(parse_condor_slots, slots),
                      tally_from(parse_condor_schedds, schedds), from_unix_time(5000));
}

TEST(SlurmReading, CountsEachNodeOnceAndDropsSuffixes) {
  const PoolReading reading = slurm_reading(
      "a|mixed-|3/13/0/16|a.Farm.test|short*\r\na|mixed-|3/13/0/16|a.Farm.test|long\r\n\r\n"
      "b|allocated+|16/0/0/16|b.farm.test.|long\nc|idle~|0/8/0/8|c|long\n"
      "d.far.test|draining@|2/0/6/8|d|long\ne|down*|0/0/8/8|10.0.0.5|long",
      "");
  EXPECT_EQ(shown(reading.slots),
            Json::parse(R"({"total": 5, "claimed": 2, "unclaimed": 1, "by_state":
      {"allocated": 1, "down": 1, "draining": 1, "idle": 1, "mixed": 1}})"));
  EXPECT_EQ(shown(reading.cores), Json::parse(R"({"total": 56, "claimed": 21})"));
  EXPECT_EQ(reading.claimed_fraction, 0.4);
  EXPECT_EQ(reading.claimed_core_fraction, 0.375);
  EXPECT_EQ(shown(reading.machine_domains), Json::parse(R"({"farm.test": 2, "far.test": 1})"));
}

TEST(SlurmReading, TellsIdleJobsFromHeldOnes) {
  const PoolReading reading =
      slurm_reading("",
                    "7_1|RUNNING|1|1|maps|100|None\n"
                    "7_2|PENDING|1|1|maps|4000|JobArrayTaskLimit\n"
                    "8|PENDING|1|1|maps|4500|ReqNodeNotAvail, Unavailable:a|b\n"
                    "9|PENDING|1|1|(null)|200|JobHeldAdmin\n"
                    "10|PENDING|1|1|(null)|200|launch failed requeued held\n"
                    "11|REQUEUE_HOLD|1|1|(null)|200|None\n"
                    "12|COMPLETING|1|1|maps|N/A|None\n"
                    "13|SUSPENDED|1|1|asleep|100|None\n");
  EXPECT_EQ(shown(reading.queue), Json::parse(R"json({
      "running": 2, "idle": 2, "held": 3, "oldest_idle_seconds": 1000,
      "busiest": [{"name": "maps", "running": 2, "idle": 2, "held": 0},
                  {"name": "(none)", "running": 0, "idle": 0, "held": 3}]})json"));
}

TEST(SlurmReading, ALineThatCannotBeReadIsAnErrorAndNotASmallerTotal) {
  const PoolReading reading = slurm_reading("a|idle|0/8/0/8|a|p\nb|idle|0/8|b|p\n", "");
  EXPECT_THAT(reading.error.value(), HasSubstr("b|idle|0/8|b|p"));
  EXPECT_FALSE(reading.slots);
  EXPECT_FALSE(reading.claimed_fraction);
  EXPECT_TRUE(slurm_reading("a|mixed|9/0/0/8|a|p\n", "").error);
}

TEST(SlurmReading, AFailedQueueKeepsTheSlots) {
  const PoolReading reading = slurm_reading("a|idle|0/8/0/8|a|p\n", "1|RUNN");
  EXPECT_FALSE(reading.error);
  EXPECT_EQ(reading.slots.value().total, 1);
  EXPECT_FALSE(reading.queue.value().running || reading.queue->idle || reading.queue->busiest);
  EXPECT_TRUE(reading.queue.value().error);
}

TEST(CondorReading, SumsWhatPartitionableSlotsHaveLeft) {
  const PoolReading reading = condor_reading(R"([
      {"Machine": "a.farm.test", "State": "Claimed", "SlotType": "Partitionable", "Cpus": 26},
      {"Machine": "a.farm.test", "State": "Claimed", "SlotType": "Dynamic", "Cpus": 6.0},
      {"Machine": "a.farm.test", "State": "Unclaimed", "Cpus": 26, "BackfillSlot": true},
      {"Machine": "b.farm.test", "State": "Owner", "SlotType": "Static", "Cpus": 8}])");
  EXPECT_EQ(shown(reading.cores), Json::parse(R"({"total": 40, "claimed": 6})"));
  EXPECT_EQ(reading.claimed_fraction, 0.5);
  EXPECT_EQ(reading.partitionable, true);
  EXPECT_EQ(shown(reading.machine_domains), Json::parse(R"({"farm.test": 2})"));
}

TEST(CondorReading, AJobThatIsBeingEvictedStillHasItsCores) {
  const PoolReading reading =
      condor_reading(R"([{"State": "Preempting", "SlotType": "Dynamic", "Cpus": 4}])");
  EXPECT_EQ(reading.claimed_core_fraction, 1);
}

TEST(CondorReading, AnEmptyPoolHasNoFraction) {
  for (const char* output : {"", "\n", "[\n]\n"}) {
    const PoolReading reading = condor_reading(output, output);
    EXPECT_FALSE(reading.error);
    EXPECT_EQ(reading.slots.value().total, 0);
    EXPECT_FALSE(reading.claimed_fraction);
    EXPECT_EQ(reading.queue.value().idle, 0);
  }
}

TEST(CondorReading, WhatIsUnknownIsNotZero) {
  const PoolReading reading = condor_reading(R"([{"State": "Claimed", "Cpus": "/Expr(N)/"}])",
                                             R"([{"Name": "s", "TotalIdleJobs": 4}])");
  EXPECT_EQ(reading.slots.value().claimed, 1);
  EXPECT_FALSE(reading.cores);
  EXPECT_TRUE(reading.queue.value().error);
  for (const char* output : {R"([{"State": "Claimed"},)", "{}", "[1]", "Error: no"})
    EXPECT_TRUE(condor_reading(output).error) << output;
}

TEST(CondorReading, KeepsTheLargestDomains) {
  Json ads = Json::array();
  for (int domain = 1; domain <= 30; ++domain)
    for (int machine = 0; machine < domain; ++machine)
      ads.push_back({{"Machine", fmt::format("m{}.d{}.test", machine, domain)}});
  const Counts domains = condor_reading(ads.dump()).machine_domains.value();
  EXPECT_EQ(domains.size(), 24);
  EXPECT_EQ(domains.front().second, 30);
  EXPECT_EQ(domains.back().second, 7);
}

TEST(PoolQueries, AFailureOutweighsWhatWasPrinted) {
  const auto error_of = [](const char* script, double timeout = 60) {
    const auto nodes = query_for({"sh", "-c", script}, Seconds(timeout), parse_slurm_nodes);
    return nodes ? "" : nodes.error().message;
  };
  EXPECT_EQ(error_of("echo 'a|idle|0/1/0/1|a|p'"), "");
  EXPECT_EQ(error_of("printf 'no\\nluck\\n\\nadvice' >&2; exit 3"), "sh exited with 3: no luck");
  EXPECT_EQ(error_of("kill -KILL $$"), "sh was ended by signal 9");
  for (const char* script : {"sleep 600", "exec >&-; sleep 600", "yes 'a|idle|0/1/0/1|a|p'"})
    EXPECT_THAT(error_of(script, 0.05), HasSubstr("timed out")) << script;
}

}  // namespace
}  // namespace tidemark
