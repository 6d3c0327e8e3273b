#include "store/ledger/ledger.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include "exec/output/output_capture.h"
#include "support/scratch.h"

namespace tidemark {
namespace {

using testing::ElementsAre;

JobKey nightly(uid_t owner = 0) {
  return {owner, owner == 0 ? Origin::config : Origin::cli, "nightly"};
}

StoredRun run(const JobKey& job, int number, const std::string& output = "") {
  Resources used{.cpu_user_seconds = Seconds(2),
                 .cpu_system_seconds = Seconds(0),
                 .max_memory_bytes = 100 - number,
                 .max_rss_bytes = 3};
  used.series.push_back({from_unix_time(2), 50, 3, 4});
  used.top_processes.push_back({.name = "cc"});
  const RunRecord record{.outcome = Outcome::success,
                         .started_at = from_unix_time(number),
                         .duration = Seconds(30),
                         .resources = used};
  return StoredRun::of(job, {{std::to_string(number)}, record}, {output, "", 0});
}

class LedgerTest : public testing::Test {
 protected:
  [[nodiscard]] std::string path() const { return scratch_.path() / "ledger.db"; }
  [[nodiscard]] Ledger open() const { return Ledger::open(path()).value(); }

  static std::vector<std::string> ids(Ledger& ledger, const JobKey& job) {
    std::vector<std::string> found;
    const auto runs = ledger.list_runs(job, 100).value();
    found.reserve(runs.size());
    for (const ListedRun& listed : runs)
      found.push_back(from_json<RunFields>(listed.summary.text).value().run_id);
    return found;
  }

 private:
  test::Scratch scratch_;
};

TEST_F(LedgerTest, TotalsSurvivePruningAndReopening) {
  EXPECT_TRUE(open().store({run(nightly(), 1), run(nightly(), 2), run(nightly(), 3)},
                           {{nightly(), {.paused = true}}}, {.runs_a_job = 2}));
  Ledger ledger = open();
  EXPECT_THAT(ids(ledger, nightly()), ElementsAre("2", "3"));
  const JobHistory& history = ledger.jobs().at(nightly());
  EXPECT_EQ(history.totals.cpu_user, 6);
  EXPECT_EQ(history.totals.peak_memory, 99);
  EXPECT_EQ(history.totals.durations[2], 3);
  EXPECT_EQ(history.totals.last_success_at, 33);
  EXPECT_TRUE(history.state.paused);
}

TEST_F(LedgerTest, TotalsThatWereStoredWithoutReportedUseAreRead) {
  EXPECT_TRUE(open().store({run(nightly(), 1)}, {}, {}));
  EXPECT_TRUE(open().database().run(
      "UPDATE jobs SET history = json_remove(history, '$.totals.reported', "
      "'$.totals.last_reported', '$.totals.last.reported', '$.totals.last_measured.reported')"));
  const JobTotals totals = open().jobs().at(nightly()).totals;
  EXPECT_EQ(totals.cpu_user, 2);
  EXPECT_LT(totals.reported.cpu, 0);
}

TEST_F(LedgerTest, StoringARunAgainChangesNothing) {
  Ledger ledger = open();
  EXPECT_TRUE(ledger.store({run(nightly(), 1), run(nightly(), 2), run(nightly(), 1)}, {}, {}));
  EXPECT_THAT(ids(ledger, nightly()), ElementsAre("1", "2"));
  EXPECT_EQ(ledger.jobs().at(nightly()).totals.runs[0], 2);
}

TEST_F(LedgerTest, PartsOfARunComeOnlyWhenAskedFor) {
  Ledger ledger = open();
  EXPECT_TRUE(ledger.store({run(nightly(), 1, std::string("a\0b", 3))}, {}, {}));
  const ListedRun brief = ledger.list_runs(nightly(), 1).value().at(0);
  EXPECT_THAT(brief.summary.text, testing::Not(testing::ContainsRegex("series|top_processes")));
  EXPECT_EQ(brief.series.text, "null");
  EXPECT_EQ(ledger.list_runs(nightly(), 1, true).value().at(0).series.text, "[[2.0,50.0,3,4]]");
  const Resources whole = ledger.find_run(nightly(), {}).value().value().resources.value();
  EXPECT_EQ(whole.series.size(), 1);
  EXPECT_EQ(whole.top_processes.at(0).name, "cc");
  EXPECT_EQ(ledger.output(nightly(), {}).value()->output.out(), std::string("a\0b", 3));
}

TEST_F(LedgerTest, FindsARunByItsIdAndNoOther) {
  Ledger ledger = open();
  EXPECT_TRUE(ledger.store(
      {run(nightly(), 1, "a"), run(nightly(), 2, "b"), run(nightly(), 3, "c"), run(nightly(7), 4)},
      {}, {}));
  EXPECT_EQ(ledger.find_run(nightly(), "2").value().value().run_id, "2");
  EXPECT_EQ(ledger.output(nightly(), "2").value()->output.out(), "b");
  EXPECT_FALSE(ledger.find_run(nightly(), "4").value());
  EXPECT_FALSE(ledger.output(nightly(), "4").value());
}

TEST_F(LedgerTest, AUsersQuotaPrunesThatUserAlone) {
  Ledger ledger = open();
  const Retention retention{.jobs_a_user = 1, .bytes_a_user = 250'000};
  const std::string large(100'000, 'x');
  for (int number = 1; number <= 3; ++number)
    EXPECT_TRUE(ledger.store({run(nightly(), number, large), run(nightly(1000), number, large)}, {},
                             retention));
  EXPECT_THAT(ids(ledger, nightly()), ElementsAre("1", "2", "3"));
  EXPECT_THAT(ids(ledger, nightly(1000)), ElementsAre("2", "3"));
  EXPECT_FALSE(ledger.has_room_for({1000, Origin::cli, "another"}, retention));
  EXPECT_TRUE(ledger.has_room_for(nightly(1001), retention));
}

TEST_F(LedgerTest, RefusesALaterFormatAndWhatIsNoRecord) {
  EXPECT_TRUE(Database::open(path()).value().run_script("PRAGMA user_version = 3"));
  EXPECT_THAT(Ledger::open(path()).error().message, testing::HasSubstr("from a later Tidemark"));
  for (const char* text : {R"({"outcome": "glorious", "started_at": 1})", R"({"run_id": "1"})"})
    EXPECT_FALSE(from_json<tidemark::Run>(text)) << text;
}

TEST_F(LedgerTest, OneOfFormat1IsReadAndIsUpgradedByTheFirstWrite) {
  EXPECT_TRUE(open().store({run(nightly(), 1)}, {}, {}));
  EXPECT_TRUE(Database::open(path()).value().run_script(R"(
    UPDATE runs SET output = '{"stdout":"old","stderr":"","dropped_bytes":0}';
    DROP TABLE commits; PRAGMA user_version = 1)"));
  std::filesystem::remove(path() + ".commits");
  Ledger ledger = open();
  EXPECT_EQ(ledger.output(nightly(), "1").value()->output.out(), "old");
  EXPECT_TRUE(ledger.store({run(nightly(), 2, "new")}, {}, {}));
  EXPECT_THAT(ids(ledger, nightly()), ElementsAre("1", "2"));
  EXPECT_EQ(ledger.database().run("PRAGMA user_version").value()[0].integer(0), 2);
}

TEST(KeptOutput, IsEscapedAsAWholeThoughItIsDoneInPieces) {
  std::string text = "a";
  while (text.size() < 200'000) text += "é€😀";
  text += std::string("\0\xff\x7f", 3);
  const KeptOutput output = KeptOutput::unpack(std::string(KeptOutput(text, "\n", 3).packed()));
  EXPECT_EQ(to_json(output.out()), dump(text));
  EXPECT_EQ(output.err(), "\n");
  EXPECT_EQ(output.dropped(), 3);
}

TEST(BoundedText, CanBeShownAsIfItKeptLess) {
  for (const std::size_t size : {7, 30'000, 70'000, 900'000}) {
    BoundedText large(100'000);
    BoundedText small(10);
    for (std::size_t number = 0; large.seen() < size; ++number)
      for (BoundedText* text : {&large, &small}) text->append(std::to_string(number));
    EXPECT_EQ(large.text({}, 10), small.text());
  }
}

TEST(BoundedText, KeepsBothEnds) {
  BoundedText text(4);
  text.append("abc");
  EXPECT_EQ(text.text(), "abc");
  for (const char* more : {"defghijklm", "n"}) text.append(more);
  EXPECT_EQ(text.text(), "ab\n[10 bytes dropped]\nmn");
}

}  // namespace
}  // namespace tidemark
