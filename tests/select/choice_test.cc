// Which route a call takes: tables, the last resort, borrowing, pins, settings and the sizing walk.
#include <cmath>
#include <random>
#include <thread>

#include "batchlas/errors.hh"
#include "runtime/text.hh"
#include "select/choose.hh"
#include "select/toy.hh"

namespace batchlas::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

const std::string tile21 = "tile:rows=2:cols=1";
const std::string tile23 = "tile:rows=2:cols=3";
const std::string tile41 = "tile:rows=4:cols=1";
const std::string tile43 = "tile:rows=4:cols=3";

class Choice : public SelectTest {};

TEST_F(Choice, WithoutATableIsTheFirstFamilyThatCanRun) {
  EXPECT_EQ(route({8}), "tiny");
  EXPECT_EQ(route({9}), tile21);
  EXPECT_EQ(route({65}), "vendor");
}

TEST_F(Choice, WithNothingRunnableListsEveryReason) {
  EXPECT_THAT(
      message_of<NoRouteError>([&] { route({101, 7}); }),
      AllOf(StartsWith("leaf: no route can run type=f32 uplo=L n=101 batch=7 on cpu"), HasSubstr("tiny: too large"),
            HasSubstr(tile43 + ": too large"), HasSubstr("vendor: not its size"), testing::Not(HasSubstr("warp"))));
}

TEST_F(Choice, IsTheRowsFirstRunnableEntryAndThenTheLastResort) {
  write_leaf_rows("f32 L 4 1 | tiny 1 | tile:4:3 2\n");
  EXPECT_EQ(route({8}), "tiny");
  EXPECT_EQ(route({9}), tile43);
  EXPECT_EQ(route({65}), "vendor");
}

TEST_F(Choice, DropsExactKeysFromTheRight) {
  write_leaf_rows("f32 L 64 1 | tile:2:3 1\nf32 U 32 1 | tile:4:1 1\nf64 L 16 1 | tile:4:3 1\nc64 U 4 1 | vendor 1\n");
  EXPECT_EQ(route({4, 1, DType::F32, Uplo::Lower}), tile23);
  EXPECT_EQ(route({64, 1, DType::F32, Uplo::Upper}), tile41);
  EXPECT_EQ(route({4, 1, DType::F64, Uplo::Upper}), tile43);
  EXPECT_EQ(route({4, 1, DType::C128, Uplo::Lower}), "vendor");
}

TEST_F(Choice, WeighsDistancesBetweenLogarithms) {
  write_leaf_rows("f32 L 4 1 | tile:2:3 1\nf32 L 64 1 | tile:4:1 1\nf32 L 8 1024 | tile:4:3 1\n");
  EXPECT_EQ(route({15, 1}), tile23);
  EXPECT_EQ(route({17, 1}), tile41);
  EXPECT_EQ(route({8, 8}), tile23);   // 3 + 3 against 7.
  EXPECT_EQ(route({8, 16}), tile43);  // 3 + 4 against 6.
  EXPECT_EQ(route({0, 0}), tile23);
  EXPECT_EQ(route({8, INT64_MAX}), tile43);
}

TEST_F(Choice, MeasuresToTheNearEndOfARangeAndPrefersTheEarlierRow) {
  write_leaf_rows(
      "f32 L 6-7 1-64 | tile:4:1 1\nf32 L 2-16 1-64 | tile:2:3 1\nf32 L 2-16 4096+ | tile:4:3 1\n"
      "f32 L 64 1 | vendor 1\n");
  EXPECT_EQ(route({7, 64}), tile41);
  EXPECT_EQ(route({8, 64}), tile23);
  EXPECT_EQ(route({8, 500}), tile23);
  EXPECT_EQ(route({8, 520}), tile43);
  EXPECT_EQ(route({8, INT64_MAX}), tile43);
  EXPECT_EQ(route({31, 1}), tile23);
  EXPECT_EQ(route({33, 1}), "vendor");
}

TEST_F(Choice, LetsATimedRowServeTheCallsAroundItAmongThinnedOnes) {
  write_leaf_rows("f32 L 16 100 | tile:4:1 1\nthinned\nf32 L 2-64 1-512 | tile:2:3 1\nf32 L 32 1024+ | tile:4:3 1\n");
  EXPECT_EQ(route({16, 190}), tile41);
  EXPECT_EQ(route({16, 210}), tile23);
  EXPECT_EQ(route({21, 100}), tile23);
  const ScopedSetting reproducible("BATCHLAS_REPRODUCIBLE", "1");
  EXPECT_EQ(route({16, 100}), tile43);
}

TEST_F(Choice, TakesTheKnobsOfTheLastResortFromTheNearestRowThatNamesThem) {
  write_leaf_rows("f32 L 2 1 | tiny 1 | tile:2:3 2\nf32 L 8 1 | tiny 1\nf32 L 64 1 | tile:4:3 1\n");
  EXPECT_EQ(route({9}), tile23);
  EXPECT_EQ(route({20}), tile43);
  const ScopedPin family("leaf", "tile");
  EXPECT_EQ(route({8}), tile23);
  const ScopedPin one_knob("leaf", "tile:rows=4");
  EXPECT_EQ(route({2}), tile43);
}

TEST_F(Choice, MatchesAPlainSearchOfRandomTables) {
  std::mt19937 random(7);
  const auto draw = [&] {
    return Leaf{1 + int64_t(random() % 64), 1 + int64_t(random() % (2U << random() % 20)), DType(1 + random() % 4),
                random() % 2 == 0 ? Uplo::Lower : Uplo::Upper};
  };
  // The row's place in the table is its time.
  int64_t picked = 0;
  const select::Observer observer(
      [&](const select::Decision& decision) { picked = std::stoi(decision.row.substr(decision.row.rfind(' '))) - 1; });
  for (int table = 0; table < 40; ++table) {
    std::vector<Leaf> rows;
    std::string text;
    while (std::ssize(rows) <= table) {
      const Leaf row = rows.emplace_back(draw());
      text +=
          fmt::format("{} {} {} {} | tile {}\n", to_string(row.type), char(row.uplo), row.n, row.batch, rows.size());
    }
    write_leaf_rows(text);
    for (int trial = 0; trial < 50; ++trial) {
      const Leaf call = draw();
      const auto cost = [&](const Leaf& row) {
        const int dropped = row.type != call.type ? 2 : int(row.uplo != call.uplo);
        return 1000 * dropped + 3 * std::abs(std::log2(1.0 * row.n / call.n)) +
               std::abs(std::log2(1.0 * row.batch / call.batch));
      };
      route(call);
      ASSERT_NEAR(cost(rows.at(picked)), cost(std::ranges::min(rows, {}, cost)), 1e-4) << text;
    }
  }
}

TEST_F(Choice, TakesATableWithFewerKeysInAnotherOrder) {
  write("leaf.cpu_baseline.txt",
        "batchlas-table 1\nop leaf\ndevice cpu_baseline\nkeys n:log type:exact\n2 f32 | vendor 1\n32 f32 | tile:4:1 1");
  EXPECT_EQ(route({4}), "vendor");
  EXPECT_EQ(route({16}), tile41);
}

TEST_F(Choice, FollowsAReloadAndNothingElse) {
  write_leaf_rows("f32 L 4 1 | vendor 1\n");
  EXPECT_EQ(route({4}), "vendor");
  std::filesystem::remove(directory / "leaf.cpu_baseline.txt");
  EXPECT_EQ(route({4}), "vendor");
  reload_settings();
  EXPECT_EQ(route({4}), "tiny");
}

TEST_F(Choice, SkipsAnUnknownEntryAndWarnsOnce) {
  const std::string path =
      write_leaf_rows("f32 L 4 1 | old:depth=2 1 | tile:8:1 2 | tile:4:3 3\nf64 L 4 1 | old:depth=3 1\n");
  const auto warning = [&](const char* route) {
    return fmt::format("batchlas: warning: {}: leaf has no route '{}' on the CPU, so its entries are skipped\n", path,
                       route);
  };
  EXPECT_EQ(stderr_of([&] { EXPECT_EQ(route({4}), tile43); }), warning("old") + warning("tile:8:1"));
  reload_settings();
  EXPECT_EQ(stderr_of([&] { EXPECT_EQ(route({4, 1, DType::F64}), "tiny"); }), "");
  const ScopedPin pin("leaf", "old");
  EXPECT_THAT(message_of([&] { route({4}); }), StartsWith("leaf: 'old' is not a route on the CPU"));
}

class Borrowing : public SelectTest {
 protected:
  void offer(const std::string& device, const std::string& spelling) const {
    write("leaf." + device + ".txt",
          fmt::format("batchlas-table 1\nop leaf\ndevice {}\nkeys n:log\n4 | {} 1\n", device, spelling));
  }
  std::string lender(const std::string& gpu) const {
    const auto ranking = select::load_ranking(select::find_operation("leaf"), true, gpu, directory);
    return ranking == nullptr ? "none" : std::filesystem::path(ranking->source()).filename().string();
  }
};

TEST_F(Borrowing, NeverCrossesBetweenCpusAndGpus) {
  offer("sm_90", "vendor");
  EXPECT_EQ(route({4}), "tiny");
  std::filesystem::remove(directory / "leaf.sm_90.txt");
  offer("cpu_avx512", "vendor");
  EXPECT_EQ(lender("sm_90"), "none");
}

TEST_F(Borrowing, GivesACpuItsOwnTableOrElseTheNearest) {
  offer("cpu_avx512", "vendor");
  EXPECT_EQ(route({4}), "vendor");
  offer("cpu_avx2", "tile:4:1");
  EXPECT_EQ(route({4}), tile41);
  offer("cpu_baseline", "tile:4:3");
  EXPECT_EQ(route({4}), tile43);
}

TEST_F(Borrowing, GivesAGpuTheNearestTableAndWarnsOnce) {
  for (const char* device : {"sm_70", "sm_90", "sm_120", "gfx90a"}) offer(device, "warp");
  EXPECT_EQ(stderr_of([&] { EXPECT_EQ(lender("sm_90"), "leaf.sm_90.txt"); }), "");
  EXPECT_THAT(stderr_of([&] { EXPECT_EQ(lender("sm_75"), "leaf.sm_70.txt"); }),
              HasSubstr("no tuned table for sm_75, so those of sm_70 are used"));
  EXPECT_EQ(stderr_of([&] { lender("sm_75"); }), "");
  stderr_of([&] {
    EXPECT_EQ(lender("sm_103"), "leaf.sm_90.txt");
    EXPECT_EQ(lender("gfx942"), "leaf.gfx90a.txt");
  });
}

class Pins : public SelectTest {};

TEST_F(Pins, TakeEveryFormOfASpelling) {
  for (const char* spelling :
       {"tile:rows=4:cols=3", "tile:4:3", "tile:cols=3:rows=4", "tile:4:cols=3", " TILE : Rows = 4 : 3\r\n"}) {
    const ScopedSetting variable("BATCHLAS_LEAF_ROUTE", spelling);
    EXPECT_EQ(route({4}), tile43) << spelling;
    const ScopedSetting other("BATCHLAS_LEAF_ROUTE", "tiny");
    const ScopedPin pin(" Leaf", spelling);
    EXPECT_EQ(route({4}), tile43) << spelling;
  }
}

TEST_F(Pins, LeaveOpenKnobsToTheTable) {
  write_leaf_rows("f32 L 4 1 | vendor 1 | tile:2:3 2 | tile:4:3 3\n");
  const Strings pins{"tile", "tile:4", "tile:cols=1", "native", "vendor", "auto", ""};
  const Strings routes{tile23, tile43, tile21, tile23, "vendor", "vendor", "vendor"};
  for (std::size_t index = 0; index < pins.size(); ++index) {
    const ScopedPin pin("leaf", pins[index]);
    EXPECT_EQ(route({4}), routes[index]) << pins[index];
  }
}

TEST_F(Pins, ThatAreUnknownNameTheVariableAndTheRoutes) {
  for (const char* spelling : {"tiles", "warp", "tile:3", "tile:depth=2", "tile:2:1:1", "tile:", "tile:2:rows=4"}) {
    const ScopedSetting variable("BATCHLAS_LEAF_ROUTE", spelling);
    EXPECT_THAT(message_of([&] { route({4}); }),
                AllOf(StartsWith(fmt::format("leaf: '{}' is not a route on the CPU", spelling)),
                      HasSubstr("tiny, " + tile21), HasSubstr("BATCHLAS_LEAF_ROUTE")));
  }
  EXPECT_THAT(message_of([] { const ScopedPin pin("leef", "auto"); }),
              AllOf(HasSubstr("no op 'leef'"), HasSubstr("leaf")));
  const ScopedSetting misspelt("BATCHLAS_LEEF_ROUTE", "vendor");
  EXPECT_THAT(stderr_of([&] { EXPECT_EQ(route({4}), "tiny"); }), HasSubstr("BATCHLAS_LEEF_ROUTE is ignored"));
}

TEST_F(Pins, ThatCannotRunThrowBeforeAnythingRuns) {
  const ScopedPin pin("leaf", "tiny");
  EXPECT_THAT(message_of([&] { run(queue, Tree{9}); }),
              AllOf(HasSubstr("'tiny', pinned by a scoped pin, cannot run"), HasSubstr("tiny: too large"),
                    HasSubstr("vendor: can run it")));
  EXPECT_EQ(routes_run(), Strings{});
  EXPECT_EQ(run(queue, Tree{8}), (Strings{"tree direct", "leaf tiny"}));
}

TEST_F(Pins, ToAKindWithNothingRunnableWarnAndMeanAuto) {
  const ScopedPin native("leaf", "native");
  EXPECT_THAT(stderr_of([&] { EXPECT_EQ(route({65}), "vendor"); }), HasSubstr("no native route can run"));
  const ScopedPin vendor("leaf", "vendor");
  EXPECT_THAT(stderr_of([&] { EXPECT_EQ(route({1}), "tiny"); }), HasSubstr("no vendor route can run"));
  const ScopedSetting no_vendor("BATCHLAS_NO_VENDOR", "1");
  EXPECT_EQ(route({4}), "tiny");
}

TEST_F(Pins, NestDieInAnyOrderAndStayOnTheirThread) {
  const ScopedSetting variable("BATCHLAS_LEAF_ROUTE", "tile:2:3");
  std::optional<ScopedPin> outer(std::in_place, "leaf", "vendor");
  std::optional<ScopedPin> inner(std::in_place, "leaf", "auto");
  EXPECT_EQ(route({4}), "tiny");
  inner.reset();
  EXPECT_EQ(route({4}), "vendor");
  std::thread([] { EXPECT_EQ(run(Queue(Device("cpu")), Leaf{4}), Strings{"leaf " + tile23}); }).join();
  inner.emplace("leaf", "tile:4:1");
  outer.reset();
  EXPECT_EQ(route({4}), tile41);
  inner.reset();
  EXPECT_EQ(route({4}), tile23);
}

TEST_F(Pins, BindOnlyTheOutermostCallOfTheirOp) {
  const ScopedPin tree("tree", "halve");
  const ScopedPin leaf("leaf", "vendor");
  EXPECT_EQ(run(queue, Tree{8}), (Strings{"tree halve", "tree direct", "leaf vendor", "tree direct", "leaf vendor"}));
}

class Modes : public SelectTest {};

TEST_F(Modes, NoVendorHoldsAtEveryDepth) {
  write_leaf_rows("f32 L 4 1 | vendor 1 | tile:4:3 2\n");
  const ScopedSetting no_vendor("BATCHLAS_NO_VENDOR", " TRUE\r");
  EXPECT_EQ(run(queue, Tree{4}), (Strings{"tree direct", "leaf " + tile43}));
  EXPECT_THAT(message_of<NoRouteError>([&] { route({65}); }), HasSubstr("vendor: BATCHLAS_NO_VENDOR is set"));
}

TEST_F(Modes, ReproducibleIgnoresTheBatchAndVendors) {
  write_leaf_rows("f32 L 4 1 | tiny 1\nf32 L 4 4096 | vendor 1 | tile:4:3 2\nf32 L 5 9999999 | tile:2:3 1\n");
  const Queue reproducible(Device("cpu"), {.reproducible = true});
  for (const int64_t batch : {1, 64, 4096, 9999999}) {
    EXPECT_EQ(run(reproducible, Leaf{4, batch}), Strings{"leaf " + tile43});
  }
  EXPECT_EQ(route({4, 1}), "tiny");
  const ScopedSetting everywhere("BATCHLAS_REPRODUCIBLE", "1");
  EXPECT_EQ(route({4, 1}), tile43);
}

TEST_F(Modes, AMalformedSettingIsNamedAndTheOldOnesStay) {
  for (const char* name : {"BATCHLAS_NO_VENDOR", "BATCHLAS_REPRODUCIBLE", "BATCHLAS_SELECT_TRACE",
                           "BATCHLAS_KERNEL_TRACE", "BATCHLAS_CPU_ISA"}) {
    const ScopedVariable pin("BATCHLAS_LEAF_ROUTE", "vendor");
    const ScopedVariable variable(name, "maybe");
    EXPECT_THAT(message_of(reload_settings), StartsWith(std::string(name) + " is 'maybe'"));
    EXPECT_EQ(route({4}), "tiny");
  }
  const ScopedSetting missing("BATCHLAS_TUNED_DIR", directory / "missing");
  EXPECT_THAT(message_of([&] { route({4}); }), AllOf(StartsWith("BATCHLAS_TUNED_DIR"), HasSubstr("missing")));
}

class SizingWalk : public SelectTest {
 protected:
  /// A tree of 8 halves twice and then calls the vendor: 2048 + 1024 + 256 + 1024 bytes deep.
  void SetUp() override {
    write("tree.cpu_baseline.txt",
          "batchlas-table 1\nop tree\ndevice cpu_baseline\nkeys n:log\n2 | direct 1\n4 | halve 1\n");
    write_leaf_rows("f32 L 4 1 | vendor 1\n");
  }
  static constexpr std::size_t needed = 4352 + 255;
};

TEST_F(SizingWalk, ReportsThePeakAndRunsNothing) {
  EXPECT_EQ(bytes_for(queue, Tree{8}), needed);
  EXPECT_EQ(routes_run(), Strings{});
  EXPECT_EQ(queue.workspace_capacity(), 0U);
  EXPECT_EQ(run(queue, Tree{8}).size(), 11U);
  EXPECT_EQ(queue.workspace_capacity(), needed);
}

TEST_F(SizingWalk, FitsAWorkspaceOfExactlyThatSizeWhereverItStarts) {
  for (const std::size_t start : {0, 1, 17, 255, 256}) {
    std::vector<std::byte> bytes(start + needed + 256, std::byte{0x55});
    EXPECT_EQ(run(queue, Tree{8}, Span(bytes.data() + start, needed)).size(), 11U);
    bytes.erase(bytes.begin() + start, bytes.begin() + start + needed);
    EXPECT_EQ(std::ranges::count(bytes, std::byte{0x55}), std::ssize(bytes));
  }
  EXPECT_EQ(queue.workspace_capacity(), 0U);
}

TEST_F(SizingWalk, RefusesAShortWorkspaceBeforeAnythingRuns) {
  std::vector<std::byte> bytes(needed - 1);
  EXPECT_EQ(message_of([&] { run(queue, Tree{8}, Span<std::byte>(bytes)); }),
            "tree: the workspace has 4606 bytes, but the call needs 4607");
  EXPECT_EQ(routes_run(), Strings{});
  EXPECT_THROW(run(queue, Leaf{4}, Span<std::byte>()), std::invalid_argument);
  EXPECT_EQ(run(queue, Leaf{1}, Span<std::byte>()), Strings{"leaf tiny"});
}

}  // namespace
}  // namespace batchlas::test
