// `batchlas tune --extend`, and thinning beside rows that were thinned before.
#include <gmock/gmock.h>

#include "batchlas/settings.hh"
#include "cells.hh"
#include "commands.hh"
#include "harness.hh"
#include "runtime/text.hh"
#include "tune/contest.hh"
#include "tune/ladders.hh"

namespace batchlas::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Extend : public ToolTest {
 protected:
  void SetUp() override {
    ToolTest::SetUp();
    options = {
        .scope = {{"twice"}, {"f32"}, {}, {}, {}, "cpu"}, .folder = folder.string(), .extend = true, .seconds = 600};
    family("narrow").milliseconds = 60;
  }

  void write_table(const std::string& families, const std::string& keys = "type:exact n:log:3 batch:log",
                   const std::string& rows = old_row) const {
    write(table, fmt::format("# timed f32 | {} | twice.narrow=3 | a machine\nbatchlas-table 1\nop twice\n"
                             "device cpu_baseline\nkeys {}\nthinned\n{}",
                             families, keys, rows));
  }

  Output run(int (*command)(const tools::TuneOptions&) = tools::tune) const {
    const Output output = capture([&] { return command(options); });
    reload_settings();
    return output;
  }

  static std::string route(int64_t n, int64_t batch, const QueueOptions& how = {}) {
    Queue queue(Device("cpu"), how);
    return tools::survey(queue, cases::Problem(cases::find("twice"), DType::F32, n, batch)).chosen()->spelling;
  }

  static constexpr const char* old_row = "f32 4-16 16+|first 5\n";
  ScopedSetting isa{"BATCHLAS_CPU_ISA", "baseline"};
  tools::TuneOptions options;
  const std::string table = "twice.cpu_baseline.txt";
};

TEST_F(Extend, AddsRowsForFewItemsAndKeepsTheOthersThroughThinning) {
  write_table("first narrow second");
  family("first").milliseconds = 20;
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(read("cpu_baseline.ledger"), Not(HasSubstr("batch=256")));
  for (const bool thinned : {false, true}) {
    EXPECT_EQ(thinned ? run(tools::thin).status : 0, 0);
    EXPECT_THAT(read(table), HasSubstr(thinned ? "\n16+|first 5\n" : old_row));
    for (const int64_t n : {3, 8, 20}) {
      EXPECT_EQ(route(n, 1), "second") << n;
      EXPECT_EQ(route(n, 16), "first") << n;
      EXPECT_EQ(route(n, 1, {.reproducible = true}), "first") << n;
    }
  }
  EXPECT_THAT(read(table), ContainsRegex("batch:log\nthinned\nf32 4-16 1\\|second [^|]+\n16\\+"));
  EXPECT_THAT(run().text, HasSubstr("0 cells timed"));
}

TEST_F(Extend, ANewFamilyRacesTheChoiceAndTakesOnlyWhatItWins) {
  write_table("first narrow");
  family("first").milliseconds = 20;
  family("second").more_milliseconds = [](int64_t, int64_t batch) { return batch > 16 ? 60 : 0; };
  EXPECT_THAT(run(tools::list_stale).text, HasSubstr("twice.second"));
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(read("cpu_baseline.ledger"), ContainsRegex("n=4 batch=256 \\| first [^|]+\\| second [^|]+\n"));
  ASSERT_EQ(run(tools::thin).status, 0);
  EXPECT_EQ(route(6, 16), "second");
  EXPECT_EQ(route(6, 4), "second");
  EXPECT_EQ(route(6, 256), "first");
  EXPECT_EQ(route(6, 1 << 20), "first");
  EXPECT_EQ(run(tools::list_stale).status, 0);
}

TEST_F(Extend, ATableStaysStaleAndUsableIfTheTimeRunsOut) {
  write_table("first narrow");
  options.seconds = 0.05;
  EXPECT_THAT(run().text, Not(HasSubstr("; 0 small shapes")));
  EXPECT_EQ(run(tools::list_stale).status, 1);
  EXPECT_THAT(read(table), HasSubstr(old_row));
}

TEST_F(Extend, ARouteThatFallsFarBehindIsSparedAndNeverRankedThere) {
  family("first").milliseconds = 10;
  family("second").more_milliseconds = [](int64_t, int64_t batch) { return batch == 1 ? 0 : (batch > 16 ? 1000 : 80); };
  write_table("first narrow");
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(read("cpu_baseline.ledger"), Not(ContainsRegex("batch=256[^\n]*second")));

  write(table,
        "batchlas-table 1\nop twice\ndevice cpu_baseline\nkeys type:exact n:log:3 batch:log\n"
        "f32 16 1 | second 1 | first 9\nf32 16 4 | first 1\n# untimed f32 16 4 | second\n");
  ASSERT_EQ(run(tools::thin).status, 0);
  EXPECT_EQ(route(16, 1), "second");
  EXPECT_EQ(route(16, 4), "first");
}

TEST_F(Extend, RowsThatLackAKeyServeAllItsValues) {
  write_table("first narrow second", "type:exact n:log:3", "f32 4-16|second 5\n");
  options.scope.orders = {"64"};
  options.scope.batches = {"1"};
  EXPECT_THAT(run().text, HasSubstr("--extend has its own grid"));
  options.extend = false;
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(read(table), HasSubstr("f32 4-16 1+|second 5\n"));
}

TEST_F(Extend, AnIdleFlagIsLeftOutAndPutBackForNewRows) {
  const std::string name = "potrf.cpu_baseline.txt";
  write(name,
        "batchlas-table 1\nop potrf\ndevice cpu_baseline\nkeys type:exact ragged:exact uplo:exact n:log:3 batch:log\n"
        "f32 N L 4 64 | lanes 1\nf32 Y L 4 64 | columns 1\n");
  options = {.scope = {{"potrf"}, {"f32"}, {"9"}, {"2"}, {"uplo=U"}, "cpu"}, .folder = folder.string()};
  ASSERT_EQ(run(tools::thin).status, 0);
  EXPECT_THAT(read(name), HasSubstr("keys type:exact ragged:exact n:log:3 batch:log\nthinned\nf32 N 4 64+|lanes 1\n"));
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(read(name), testing::AllOf(HasSubstr("\nf32 N U 9 2 | "), HasSubstr("\nY L 4 64+|columns 1\n")));
}

TEST(Forecast, FollowsBatchesAndSizesAndErrsLow) {
  tools::Forecast loop;
  EXPECT_EQ(loop.seconds(8, 1), 0);
  loop.record(8, 1, 1);
  EXPECT_EQ(loop.seconds(8, 1000), 1);
  EXPECT_EQ(loop.seconds(4, 1000), 0);
  loop.record(8, 16, 16);
  EXPECT_DOUBLE_EQ(loop.seconds(8, 1000), 1000);
  loop.record(16, 1, 8);
  EXPECT_THAT(loop.seconds(32, 1), testing::AllOf(testing::Gt(32), testing::Lt(64)));
}

TEST(Ladders, AreValidCallsAndReachTheWholeRange) {
  std::map<std::string, int64_t> longest;
  Queue queue(Device("cpu"));
  for (const cases::Case& op : cases::all()) {
    for (const tools::Ladder& ladder : tools::ladders_of(op)) {
      EXPECT_NO_THROW(ladder.at(op, DType::C64, ladder.sizes.front()).buffer_size(queue)) << op.name << ladder.pattern;
      longest[op.name] = std::max(longest[op.name], ladder.sizes.back());
    }
  }
  for (const char* op : {"potrf", "getrf", "gesv", "inv", "syev"}) EXPECT_GE(longest[op], 4096) << op;
  for (const char* op : {"gemm", "trsm", "geqrf", "orgqr", "gesvd", "norm"}) EXPECT_GE(longest[op], 100'000) << op;
}

}  // namespace
}  // namespace batchlas::test
