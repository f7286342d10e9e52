#include <algorithm>

#include "commands.hh"
#include "harness.hh"
#include "runtime/text.hh"
#include "tune/grid.hh"
#include "tune/ledger.hh"

namespace batchlas::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using tools::Ledger;
using tools::Ranked;
using Fault = Behaviour::Fault;

class Tune : public ToolTest {
 protected:
  void SetUp() override {
    ToolTest::SetUp();
    options = {.scope = {{"twice"}, {"f32"}, {}, {"100"}, {}, "cpu"}, .folder = folder.string()};
    family("first").milliseconds = 20;
    family("narrow").milliseconds = 20;
  }

  Output run(int (*command)(const tools::TuneOptions&) = tools::tune) const {
    return capture([&] { return command(options); });
  }

  static std::string route_at(int64_t n) {
    Queue queue(Device("cpu"));
    return tools::survey(queue, cases::Problem(cases::find("twice"), DType::F32, n, 100)).chosen()->spelling;
  }

  tools::TuneOptions options;
  const std::string table = "twice." + Device("cpu").architecture() + ".txt";
  const std::string ledger = Device("cpu").architecture() + ".ledger";
};

TEST_F(Tune, TheFastestBecomesTheChoice) {
  EXPECT_EQ(route_at(7), "first");
  EXPECT_EQ(run().status, 0);
  EXPECT_THAT(read(table), ContainsRegex("\nf32 16 100 \\| second [0-9.e+]+ \\| first [0-9.e+]+\n"));
  const ScopedSetting tables("BATCHLAS_TUNED_DIR", folder.string());
  EXPECT_EQ(route_at(7), "second");
}

TEST_F(Tune, ARouteThatLoadsAKernelLateIsNotRankedByThatRun) {
  ASSERT_EQ(run().status, 0);
  options.scope.orders = {"50"};
  family("second").loading = 500;
  ASSERT_EQ(run().status, 0);
  EXPECT_THAT(read(table), HasSubstr("f32 50 100 | second"));
}

TEST_F(Tune, ANamedOpWithNoGridSaysSo) {
  options.scope.ops = {"copy"};
  EXPECT_THAT(run().text, HasSubstr("copy: it has no grid"));
}

TEST_F(Tune, AFailureIsNeverRankedAndIsTriedAgain) {
  family("second").fault = Fault::LastItemWrong;
  family("narrow").fault = Fault::Throws;
  const Output output = run();
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.text, HasSubstr("FAILED twice type=f32 n=4 batch=100: second: item 99"));
  EXPECT_THAT(read(table),
              ContainsRegex("\nf32 4 100 \\| first [^|]+\nf32 16 100 \\| first [^|]+\n# untimed f32 4 100 "));
  family("second").fault = family("narrow").fault = Fault::None;
  EXPECT_EQ(run().status, 0);
  EXPECT_THAT(read(table), HasSubstr("f32 4 100 | second"));
}

TEST_F(Tune, ResumesFromALedgerThatWasCutShort) {
  run();
  const std::string first = read(table);
  EXPECT_THAT(run().text, HasSubstr("0 cells timed, 2 from the ledger"));
  EXPECT_EQ(read(table), first);
  const std::string whole = read(ledger);
  write(ledger, whole.substr(0, whole.size() - 3));
  EXPECT_THAT(run().text, HasSubstr("1 cells timed, 1 from the ledger"));
  options.fresh = true;
  EXPECT_THAT(run().text, HasSubstr("2 cells timed, 0 from the ledger"));
}

TEST_F(Tune, ARaisedRevisionTimesOnlyThatFamilyAgain) {
  run();
  ASSERT_THAT(read(ledger), HasSubstr("cell twice quick twice.narrow=3 | "));
  write(ledger, replaced(read(ledger), "narrow=3", "narrow=2"));
  family("first").calls = family("second").calls = family("narrow").calls = 0;
  EXPECT_THAT(run().text, HasSubstr("1 cells timed, 1 from the ledger"));
  EXPECT_GT(family("narrow").calls, 0);
  EXPECT_EQ(family("first").calls + family("second").calls, 0);
  EXPECT_THAT(read(table), ContainsRegex("\nf32 4 100 \\| second [^|]+\\| (first|narrow) [^|]+\\| (first|narrow) "));
  EXPECT_THAT(run().text, HasSubstr("0 cells timed"));
}

TEST_F(Tune, ARaisedRevisionOutdatesTheDriversThatReachIt) {
  options.scope = {{"syev"}, {"f32"}, {"12"}, {"2"}, {""}, "cpu"};
  ASSERT_EQ(run().status, 0);
  const std::string cell(runtime::split(runtime::trim(read(ledger)), '\n').back());
  const std::string revisions(runtime::words(cell).at(3));
  const std::string ledger_before = read(ledger);
  const auto timed_at = [&](const std::string& other) {
    const std::string others = revisions == "-" ? other : revisions + "," + other;
    write(ledger, replaced(ledger_before, " quick " + revisions, " quick " + others));
    return run().text;
  };
  EXPECT_THAT(timed_at("getrf.halves=99"), HasSubstr("0 cells timed"));
  EXPECT_THAT(timed_at("sytrd.blocked=99"), HasSubstr("1 cells timed"));
  const std::string kernel =
      cell.substr(cell.find("| jacobi "), cell.find(' ', cell.find("| jacobi ") + 9) - cell.find("| jacobi "));
  EXPECT_THAT(std::string(runtime::split(runtime::trim(read(ledger)), '\n').back()), HasSubstr(kernel));

  const std::string rows = "\nbatchlas-table 1\nop syev\ndevice sm_90\nkeys type:exact\nf32 | blocked 1\n";
  write("syev.sm_90.txt", "# timed f32 | | stedc.levels=99,getrf.halves=99 | a card" + rows);
  EXPECT_THAT(
      run(tools::list_stale).text,
      testing::AllOf(ContainsRegex("syev.sm_90.txt: the rows for f32 .*stedc.levels"), Not(HasSubstr("getrf"))));
}

TEST_F(Tune, OtherLibrariesHardwareOrALowerTierAreTimedAgain) {
  run();
  const std::string whole = read(ledger);
  write(ledger, replaced(whole, "BatchLAS ", "BatchLAS 0.0."));
  EXPECT_THAT(run().text, HasSubstr("0 cells timed"));
  for (const auto& [old, other] : {std::pair{" threads |", " cores |"}, {"BatchLAS", "LAPACK 1.0, BatchLAS"}}) {
    write(ledger, replaced(whole, old, other));
    EXPECT_THAT(run().text, HasSubstr("2 cells timed")) << other;
  }
  options.tier = "full";
  EXPECT_THAT(run().text, HasSubstr("2 cells timed"));
  options.tier = "quick";
  EXPECT_THAT(run().text, HasSubstr("0 cells timed"));
}

TEST_F(Tune, APartialRunKeepsTheOtherRows) {
  run();
  options.scope.orders = {"50"};
  run();
  EXPECT_THAT(read(table), ContainsRegex("\nf32 4 100 .*\nf32 16 100 .*\nf32 50 100 "));
}

TEST_F(Tune, ADenseRunTimesOnlyTheBatchesThatItAdds) {
  family("first").milliseconds = family("narrow").milliseconds = 0;
  options.scope.batches = {};
  options.scope.orders = {"4"};
  run();
  EXPECT_THAT(read(table), Not(HasSubstr("f32 4 64 ")));
  options.dense = 1;
  // How many batches lie below the full one depends on the number of threads.
  EXPECT_THAT(run().text, HasSubstr("cells timed, 2 from the ledger"));
  EXPECT_THAT(read(table), ContainsRegex("\nf32 4 16 .*\nf32 4 32 .*\nf32 4 64 .*\nf32 4 256 "));
  options.dense = 2;
  EXPECT_THAT(run().text, HasSubstr("11 cells timed"));
  EXPECT_THAT(read(table), ContainsRegex("\nf32 4 32 .*\nf32 4 40 "));
}

TEST_F(Tune, TheGateFailsOnASlowerOrWrongCellAndWritesNothing) {
  EXPECT_EQ(run(tools::gate).status, 2);
  family("second").milliseconds = 3;
  run();
  const std::string before = read(ledger);
  family("second").milliseconds = 0;
  EXPECT_EQ(run(tools::gate).status, 0);
  family("second").milliseconds = 20;
  const Output slower = run(tools::gate);
  EXPECT_EQ(slower.status, 1);
  EXPECT_THAT(slower.text, HasSubstr("SLOWER twice type=f32 n=16"));
  family("second") = {.fault = Fault::LastItemWrong};
  EXPECT_THAT(run(tools::gate).text, HasSubstr("2 of 2 cells fail"));
  EXPECT_EQ(read(ledger), before);
}

TEST_F(Tune, ATableIsStaleUntilItsWholeGridIsTimedAgain) {
  run();
  EXPECT_EQ(run(tools::list_stale).status, 0);
  const std::string current = read(table);
  write(table, replaced(current, "| first narrow second |", "| first gone narrow |"));
  EXPECT_THAT(run(tools::list_stale).text, HasSubstr("a change of twice.gone, twice.second\n"));
  write(table, replaced(current, "twice.narrow=3", "-"));
  const Output output = run(tools::list_stale);
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.text, HasSubstr(table + ": the rows for f32 were timed before a change of twice.narrow\n"));
  options.scope.orders = {"4"};
  run();
  EXPECT_EQ(run(tools::list_stale).status, 1);
  options.scope.orders = options.scope.batches = {};
  run();
  EXPECT_EQ(run(tools::list_stale).status, 0);
  EXPECT_THAT(read(table), Not(HasSubstr("f32 16 100 ")));
}

TEST_F(Tune, TheAuditFailsBeforeTuningAndPassesAfter) {
  family("first").milliseconds = family("narrow").milliseconds = 10;
  options.calls = 5;
  options.scope.batches = {};
  const Output untuned = run(tools::audit);
  EXPECT_EQ(untuned.status, 1);
  EXPECT_THAT(untuned.text, HasSubstr("on 0 of 5 calls"));
  run();
  const Output tuned = run(tools::audit);
  EXPECT_EQ(tuned.status, 0);
  EXPECT_THAT(tuned.text, HasSubstr("on 5 of 5 calls"));
}

TEST_F(Tune, AKilledRunLeavesFilesThatTheNextOneReads) {
  const std::string command = "tune potrf getrf gemm --type f32 --n 1-12 --batch 64 --device cpu --out .";
  for (const char* seconds : {"0.1", "0.23", "0.26", "0.3"}) {
    program(command + " --fresh", fmt::format("timeout --signal=KILL {}", seconds));
    // Rows that it took over from the built-in tables may be stale.
    const Output stale = program("tune --stale --out .");
    EXPECT_TRUE(stale.status == 0 || (stale.status == 1 && stale.text.find("before a change") != std::string::npos))
        << stale.text;
  }
  const Output output = program(command);
  EXPECT_EQ(output.status, 0) << output.text;
  EXPECT_THAT(program("explain gemm --n 5 --batch 64 --device cpu", "BATCHLAS_TUNED_DIR=.").text,
              HasSubstr("f32 N E N N 5 5 5 64 | "));
}

class LedgerFile : public ToolTest {
 protected:
  Ledger open(Ledger::Access access = Ledger::Access::Read) const { return {folder / "l", {"card", "v1"}, access}; }

  const std::string text =
      "batchlas-ledger 1\nrun 2026-01-01T00:00:00Z | card | v1\ncell op quick abc | n=1 batch=2 | a 1.5 | b failed\n";
};

TEST_F(LedgerFile, EveryPrefixCanBeReadAndAppendedTo) {
  for (std::size_t length = 0; length <= text.size(); ++length) {
    write("l", text.substr(0, length));
    open(Ledger::Access::Append).append({"op", "n=9", "quick", {}, {{"a", 2}}});
    const Ledger ledger = open();
    EXPECT_NE(ledger.find("op", "n=9"), nullptr) << length;
    EXPECT_EQ(ledger.find("op", "n=1 batch=2") != nullptr, length == text.size()) << length;
  }
}

TEST_F(LedgerFile, AnEditorsChangesReadTheSame) {
  write("l", "\xEF\xBB\xBF" + replaced(replaced(text, " ", " \t "), "\n", " \r\n\r\n"));
  const Ledger ledger = open();
  const Ledger::Cell* cell = ledger.find("op", "n=1 batch=2");
  ASSERT_NE(cell, nullptr);
  EXPECT_EQ(cell->entries.at(0).ns, 1.5);
  EXPECT_EQ(cell->entries.at(1).ns, 0);
}

TEST_F(LedgerFile, AFaultNamesItsLineAndLosesNothing) {
  const std::map<std::string, std::string> faults{
      {replaced(text, "1.5", "-1"), "l:3: 'a -1' is not"},
      {replaced(text, "ledger 1", "ledger 2"), "l:1: the ledger has format version 2"},
      {replaced(text, "abc", "op.a=new"), "l:3: 'op.a=new' is not"},
      {"notes\nof mine", "l:1: expected"},
      {"notes of mine", "l:1: expected"}};
  for (const auto& [faulty, message] : faults) {
    write("l", faulty);
    EXPECT_THAT([&] { open(Ledger::Access::Append); },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(message)));
    EXPECT_EQ(read("l"), faulty);
  }
}

TEST_F(LedgerFile, OnlyOneWriterAtATime) {
  const Ledger writer = open(Ledger::Access::Append);
  EXPECT_THAT([&] { open(Ledger::Access::Append); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr("in use")));
}

/// The orders that are timed when "low" wins below `change` by `margin` and runs up to `limit`, and "high" wins above.
std::vector<int64_t> walked(const char* tier, int64_t change, double margin, int64_t limit) {
  std::vector<int64_t> orders;
  const auto time = [&](int64_t n) {
    orders.push_back(n);
    if (n > limit) return Ranked{{"high", 1}, {"other", 9}};
    return n < change ? Ranked{{"low", 1}, {"other", margin}, {"high", margin}} : Ranked{{"high", 1}, {"low", margin}};
  };
  tools::walk({8, 16, 32}, tools::Tier::named(tier), time,
              [&](int64_t n, const std::string& route) { return route != "low" || n <= limit; });
  std::ranges::sort(orders);
  return orders;
}

TEST(Refinement, ClosesInOnAChangeOfWinner) {
  EXPECT_THAT(walked("full", 21, 2, 99), ElementsAre(8, 16, 20, 21, 22, 24, 32));
  EXPECT_THAT(walked("quick", 21, 2, 99), ElementsAre(8, 16, 20, 24, 32));
}

TEST(Refinement, GoesStraightToTheEdgeOfARoute) { EXPECT_THAT(walked("quick", 99, 2, 16), ElementsAre(8, 16, 17, 32)); }

TEST(Refinement, LeavesANearTieAlone) { EXPECT_THAT(walked("full", 21, 1.02, 99), ElementsAre(8, 16, 32)); }

}  // namespace
}  // namespace batchlas::test
