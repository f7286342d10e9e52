
#include "batchlas/settings.hh"
#include "bench/results.hh"
#include "bench/targets.hh"
#include "commands.hh"
#include "harness.hh"
#include "runtime/text.hh"

namespace batchlas::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;
using tools::Band;
using tools::CellResult;
using Fault = Behaviour::Fault;

class Bench : public ToolTest {
 protected:
  tools::BenchOptions twice() const {
    return {.scope = {{"twice"}, {"f32"}, {"4", "16"}, {"1000"}, {}, "cpu"},
            .csv = (folder / "results.csv").string(),
            .operand_mib = 0.1};
  }
};

TEST_F(Bench, AWrongLastItemLeavesNoTimeAndTheRunGoesOn) {
  family("first").fault = Fault::LastItemWrong;
  const Output output = capture([&] { return tools::bench(twice()); });
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.text, HasSubstr("first: item 999 has the scaled residual"));
  const auto records = csv_records(read("results.csv"));
  ASSERT_EQ(records.size(), 2);
  for (const auto& record : records) EXPECT_EQ(record.at("ns"), "");
}

TEST_F(Bench, CandidatesAreTimedBesideOneThatThrows) {
  family("first").milliseconds = 2;
  family("second").fault = Fault::Throws;
  tools::BenchOptions options = twice();
  options.candidates = true;
  const Output output = capture([&] { return tools::bench(options); });
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.text,
              ContainsRegex("narrow [0-9.]+ \\*first [0-9]+ second failed\n  ! second: the launch failed"));
  const auto records = csv_records(read("results.csv"));
  ASSERT_EQ(records.size(), 5);
  EXPECT_EQ(records[0].at("chosen"), "1");
  EXPECT_EQ(records[2].at("chosen"), "0");
  EXPECT_GE(std::stod(records[0].at("ns")), 2000) << "2 ms over 1000 items";
  EXPECT_LT(std::stod(records[0].at("ns")), 100000);
}

TEST_F(Bench, AHopelessCandidateIsTimedOnce) {
  family("second").milliseconds = 50;
  tools::BenchOptions options = twice();
  options.scope.orders = {"16"};
  options.candidates = true;
  EXPECT_EQ(capture([&] { return tools::bench(options); }).status, 0);
  EXPECT_LE(family("second").calls, 2) << "a route's first run may load its kernels, and is not its time";
  EXPECT_GE(family("first").calls, 4);
  family("second").calls = 0;
  EXPECT_EQ(capture([&] { return tools::bench(options); }).status, 0);
  EXPECT_EQ(family("second").calls, 1);
}

TEST_F(Bench, ACellWithoutARouteOrMemoryIsReported) {
  tools::BenchOptions options = twice();
  options.scope.orders = {"64 101"};
  options.scope.batches = {"1000000000000", "5"};
  const Output output = capture([&] { return tools::bench(options); });
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.text, AllOf(HasSubstr("out of memory"), HasSubstr("no route can run")));
  EXPECT_NE(csv_records(read("results.csv")).at(1).at("ns"), "");
}

TEST_F(Bench, TheLadderIsCutToTheNativeRoutes) {
  tools::BenchOptions options = twice();
  options.scope.orders.clear();
  EXPECT_EQ(capture([&] { return tools::bench(options); }).status, 0);
  EXPECT_EQ(csv_records(read("results.csv")).back().at("n"), "96");
}

class EveryPeer : public ToolTest, public testing::WithParamInterface<const char*> {};

TEST_P(EveryPeer, PassesVerificationWithEveryOption) {
  const std::string device = GetParam();
  if (device == "gpu" && !Device::default_device().is_gpu()) GTEST_SKIP() << "there is no GPU";
  for (const char* cells : {"gemm --set '' --set transA=C,transB=T,alpha=2+1i,beta=-1,m=5,k=7,pad=3",
                            "potrf --set '' --set uplo=U,pad=1", "posv --set '' --set uplo=U,nrhs=3,pad=2",
                            "getrf --set '' --set m=5,pad=1", "gesv --set '' --set trans=C,nrhs=2,pad=1",
                            "syev --set '' --set jobz=N,uplo=U", "gesvd --set '' --set jobu=N,jobvh=N,m=9"}) {
    const Output output = program(fmt::format(
        "bench {} --device {} --type f32,f64,c64,c128 --n 3,9 --batch 37 --mib 0.1 --csv results.csv", cells, device));
    ASSERT_EQ(output.status, 0) << output.text;
    ASSERT_THAT(read("results.csv"), StartsWith("op,type,n,batch,route,ns,peer,peer_ns,"));
    for (const auto& record : csv_records(read("results.csv"))) {
      EXPECT_GT(std::stod(record.at("ns")), 0);
      if (record.at("peer").empty()) continue;
      ASSERT_NE(record.at("peer_ns"), "") << output.text;
      const double ratio = std::stod(record.at("peer_ns")) / std::stod(record.at("ns"));
      EXPECT_NEAR(std::stod(record.at("ratio")), ratio, 1e-3 * ratio);
    }
  }
}

TEST_P(EveryPeer, PassesOnDrawnCallsWhichComeWorstFirst) {
  const std::string device = GetParam();
  if (device == "gpu" && !Device::default_device().is_gpu()) GTEST_SKIP() << "there is no GPU";
  const Output output = program("bench --seed 2 --cells 60 --n 40 --mib 0.05 --csv results.csv --device " + device);
  if (output.text.find("none of these calls has a peer") != std::string::npos) GTEST_SKIP() << "there is no peer";
  ASSERT_EQ(output.status, 0) << output.text;
  for (const char* kind : {"layout=R", "shared=", "ragged=1", "pad=3", " c128 "})
    EXPECT_THAT(output.text, HasSubstr(kind));
  std::vector<double> ratios;
  for (const std::string_view line : runtime::split(output.text, '\n')) {
    const auto words = runtime::words(line);
    if (words.size() > 8 && words[6].ends_with('x')) ratios.push_back(std::stod(std::string(words[6])));
  }
  EXPECT_GE(ratios.size(), 50) << output.text;
  EXPECT_TRUE(std::ranges::is_sorted(ratios)) << output.text;
}

INSTANTIATE_TEST_SUITE_P(On, EveryPeer, testing::Values("cpu", "gpu"),
                         [](const auto& test) { return std::string(test.param); });

CellResult cell(const char* op, DType dtype, int64_t n, double ns, double peer_ns, double roof_ns = 0.001) {
  return {
      cases::Problem(cases::find(op), dtype, n, 1000),
      roof_ns,
      {{.name = "ours", .ns = ns}},
      {{.name = "slow", .ns = 10 * peer_ns}, {.name = "broken", .failure = "wrong"}, {.name = "fast", .ns = peer_ns}}};
}

TEST(Targets, ABandIsTheGeometricMeanAgainstTheFastestPeer) {
  const auto bands = tools::bands_of({cell("potrf", DType::F32, 3, 1, 245), cell("potrf", DType::F32, 8, 2, 10.1),
                                      cell("potrf", DType::F32, 16, 1, 1), cell("potrf", DType::F32, 32, 1, 25)},
                                     true);
  ASSERT_EQ(bands.size(), 2);
  EXPECT_NEAR(bands[0].ratio, 35.17, 0.01);
  EXPECT_EQ(bands[0].verdict(), Band::Verdict::Met);
  EXPECT_NEAR(bands[1].ratio, 5, 1e-9);
  EXPECT_EQ(bands[1].verdict(), Band::Verdict::Missed);
}

TEST(Targets, TheRoofMeetsABandAndAFailureNeverDoes) {
  const auto verdict = [](const std::vector<CellResult>& cells) {
    return tools::bands_of(cells, true).at(0).verdict();
  };
  EXPECT_EQ(verdict({cell("gemm", DType::F64, 4, 1, 2, 0.91)}), Band::Verdict::MetAtRoof);
  EXPECT_EQ(verdict({cell("gemm", DType::F64, 4, 1, 2, 0.89)}), Band::Verdict::Missed);
  EXPECT_EQ(verdict({cell("gemm", DType::F32, 256, 1, 1, 1)}), Band::Verdict::Missed);
  CellResult failed = cell("gemm", DType::F64, 8, 0, 100);
  failed.routes[0].failure = "wrong";
  EXPECT_EQ(verdict({cell("gemm", DType::F64, 4, 1, 1000, 1), failed}), Band::Verdict::Failed);
}

TEST(Targets, ComplexTypesAndOrdersOffTheLadderNeedHalf) {
  const auto target = [](const char* op, DType dtype, int64_t n, bool gpu) {
    return tools::bands_of({cell(op, dtype, n, 1, 1)}, gpu).at(0).target;
  };
  EXPECT_EQ(target("posv", DType::F32, 8, true), 39);
  EXPECT_EQ(target("posv", DType::C64, 8, true), 19.5);
  EXPECT_EQ(target("posv", DType::F64, 7, true), 12);
  EXPECT_EQ(target("syev", DType::C128, 512, true), 3.5);
  EXPECT_EQ(target("gemm", DType::C64, 32, true), 0.9);
  EXPECT_EQ(target("syev", DType::F64, 20, false), 8);
}

TEST_F(Bench, ACpusTargetsReachOrder512AndAllowNoLoss) {
  const auto target = [](DType dtype) {
    return tools::bands_of({cell("geqrf", dtype, 512, 1, 1)}, false).at(0).target;
  };
  EXPECT_EQ(target(DType::F64), 1.2);
  EXPECT_EQ(target(DType::C64), 0.95);
  const std::vector cells{cell("gemm", DType::F32, 64, 100, 300), cell("gemm", DType::F32, 128, 100, 94)};
  EXPECT_EQ(tools::bands_of(cells, false).at(0).verdict(), Band::Verdict::Met);
  EXPECT_THAT(tools::losses_in(cells), testing::ElementsAre(HasSubstr("n=128")));
  EXPECT_EQ(capture([&] { return tools::report_targets(cells, false) ? 0 : 1; }).status, 1);
}

TEST(Targets, CoverSparseProductsSolversAndTheLargestOrder) {
  const auto target = [](const char* op, int64_t n, const char* settings = "") {
    CellResult result = cell(op, DType::F32, n, 1, 1);
    result.problem.apply(settings);
    return tools::bands_of({result}, true).at(0).target;
  };
  EXPECT_EQ(target("spmm", 1024, "per_row=3 nrhs=2"), 2);
  EXPECT_EQ(target("spmm", 2048, "nrhs=25 transA=T"), 3);
  EXPECT_EQ(target("spmm", 2048), 0);
  EXPECT_EQ(target("syrk", 32, "k=8n"), 1);
  EXPECT_EQ(target("gtsv", 512), 1);
  EXPECT_EQ(target("syev", 1024), 1);
  EXPECT_EQ(target("gemm", 1024), 0);
}

TEST(Targets, OfABandSolveAreSharesOfTheRoof) {
  const auto verdict = [](const char* settings, double ns, double peer_ns) {
    CellResult result = cell("gbsv", DType::F32, 512, ns, peer_ns, 1);
    result.problem.apply(settings);
    return tools::bands_of({result}, true).at(0).verdict();
  };
  EXPECT_EQ(verdict("kl=8 ku=8", 3, 9), Band::Verdict::Missed);
  EXPECT_EQ(verdict("kl=9 ku=9", 3, 9), Band::Verdict::MetAtRoof);
  EXPECT_EQ(verdict("out=1", 1.5, 1), Band::Verdict::Missed);
  EXPECT_EQ(verdict("out=1", 1.5, 2), Band::Verdict::Met);
}

TEST(Targets, ACliffIsOverTwiceTheOrderBefore) {
  const auto cliffs = [](double ns) {
    return tools::cliffs_in({cell("getrf", DType::F32, 32, 10, 1), cell("getrf", DType::F32, 33, ns, 1)}).size();
  };
  EXPECT_EQ(cliffs(19), 0);
  EXPECT_EQ(cliffs(21), 1);
}

TEST(Targets, AnOpMayBeHeldToTheTimeOfAnother) {
  const auto lines = [](int64_t n, double ns) {
    return tools::slowdowns_in({cell("potrf", DType::F32, 32, 10, 1), cell("pstrf", DType::F32, n, ns, 1)}).size();
  };
  EXPECT_EQ(lines(32, 19), 0);
  EXPECT_EQ(lines(32, 21), 1);
  EXPECT_EQ(lines(33, 21), 0);
}

TEST(Csv, TextStaysText) {
  EXPECT_THAT(tools::csv_rows(cell("potrf", DType::F32, 3, 1, 2), "=1+1, \"fast\""),
              HasSubstr(",\"'=1+1, \"\"fast\"\"\","));
}

class Explain : public ToolTest {};

TEST_F(Explain, ShowsTheRowEveryRefusalAndTheWorkspace) {
  const std::string device = Device("cpu").architecture();
  write("twice." + device + ".txt", "batchlas-table 1\nop twice\ndevice " + device +
                                        "\nkeys type:exact n:log:3 batch:log\nf32 8 100 | narrow 1 | second 2\n");
  const ScopedSetting tables("BATCHLAS_TUNED_DIR", folder.string());
  const Output output = capture([] { return tools::explain({{"Twice"}, {}, {"11"}, {}, {}, "cpu"}); });
  EXPECT_EQ(output.status, 0);
  EXPECT_THAT(output.text, AllOf(ContainsRegex("route +second\n"), HasSubstr("f32 8 100 | narrow 1 | second 2"),
                                 HasSubstr("narrow  refuses: the order is above its limit"),
                                 HasSubstr("first   can run"), ContainsRegex("workspace +0 bytes")));
  const ScopedPin pin("twice", "narrow");
  const Output refused = capture([] { return tools::explain({{"twice"}, {}, {"11"}, {}, {}, "cpu"}); });
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.text, HasSubstr("the route 'narrow', pinned by a scoped pin, cannot run"));
}

class CommandLine : public ToolTest {};

TEST_F(CommandLine, InfoNamesEveryDeviceAndOp) {
  const Output output = program("info");
  EXPECT_EQ(output.status, 0);
  for (const Device& device : Device::list()) EXPECT_THAT(output.text, HasSubstr(device.model()));
  EXPECT_THAT(output.text, ContainsRegex("posv +pad=0 nrhs=1 uplo=L"));
}

TEST_F(CommandLine, CaseCommasAndSpacesChangeNothing) {
  const Output clean = program("explain potrf --type f32 f64 --n 3 4 5 --set uplo=U --device cpu");
  EXPECT_EQ(clean.status, 0) << clean.text;
  EXPECT_EQ(program("explain POTRF --type ' F32, f64' --n 3-5,4 --set UPLO=upper --device CPU").text, clean.text);
}

TEST_F(CommandLine, BadInputNamesItsCauseAndKeepsTheOldResults) {
  write("old.csv", "kept");
  const std::map<std::string, std::string> causes{{"bench potfr", "there is no op 'potfr'"},
                                                  {"bench --type f16", "--type has 'f16'"},
                                                  {"bench --n 0", "--n has '0'"},
                                                  {"bench --n 9-3", "ends before it starts"},
                                                  {"bench --batch 1e6", "--batch has '1e6'"},
                                                  {"bench --batch 65,536", "commas"},
                                                  {"bench --batch 100,000", "commas"},
                                                  {"bench --mib nan", "not a number above 0"},
                                                  {"bench --device tpu", "there is no 'tpu'"},
                                                  {"bench gemm --set uplo=U", "there is no parameter 'uplo'"},
                                                  {"bench gemm --set n=3", "use --n"},
                                                  {"bench --targets --no-peers", "excludes"}};
  for (const auto& [arguments, cause] : causes) {
    const Output output = program(arguments + " --csv old.csv");
    EXPECT_EQ(output.status, 2) << arguments;
    EXPECT_THAT(output.text, HasSubstr(cause));
    EXPECT_EQ(read("old.csv"), "kept");
  }
  EXPECT_THAT(program("bench --csv no/such/folder.csv").text, HasSubstr("cannot write no/such/folder.csv"));
  EXPECT_THAT(program("tune --tier slow").text, HasSubstr("must be quick or full"));
  EXPECT_FALSE(exists(folder / "tuned"));
}

}  // namespace
}  // namespace batchlas::test
