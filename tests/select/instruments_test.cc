// The selection trace, coverage, `batchlas routes`, the kernel trace and profiler ranges.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "batchlas/errors.hh"
#include "inspect/routes.hh"
#include "runtime/profiler.hh"
#include "runtime/text.hh"
#include "select/choose.hh"
#include "select/statements.hh"
#include "select/toy.hh"

namespace batchlas::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

void in_a_child(const std::function<void()>& work) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    work();
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

class Instruments : public SelectTest {};

TEST_F(Instruments, AreSilentByDefault) {
  const ScopedSetting path("BATCHLAS_KERNEL_TRACE_PATH", directory / "trace.json");
  EXPECT_EQ(stderr_of([&] { run(queue, Tree{4}); }), "");
  EXPECT_TRUE(std::filesystem::is_empty(directory));
}

TEST_F(Instruments, SelectTracePrintsEachChoiceOnceWithItsRowAndRunnerUp) {
  const std::string path = write_leaf_rows("f32 L 8 1 | tiny 1 | vendor 2.5 | tile:4:1 3\n");
  const ScopedSetting trace("BATCHLAS_SELECT_TRACE", "1");
  const ScopedPin pin("tree", "direct");
  EXPECT_EQ(stderr_of([&] { run(queue, Tree{9}); }),
            "batchlas: tree type=f32 n=9 on cpu_baseline -> direct (pinned to direct); runner-up halve; no table\n"
            "batchlas:   leaf type=f32 uplo=L n=9 batch=1 on cpu_baseline -> vendor; runner-up tile:rows=4:cols=1; " +
                path + ": f32 L 8 1 | tiny 1 | vendor 2.5 | tile:4:1 3\n");
  EXPECT_EQ(stderr_of([&] { bytes_for(queue, Tree{9}); }), "");
}

TEST_F(Instruments, AnObserverSeesEveryVerdictAtEveryDepth) {
  Strings seen;
  const select::Observer observer([&](const select::Decision& decision) {
    const auto refused =
        std::ranges::count_if(decision.verdicts, [](const auto& each) { return each.refusal != nullptr; });
    seen.push_back(
        fmt::format("{} {} {}/{}", decision.depth, decision.chosen->label, refused, decision.verdicts.size()));
  });
  bytes_for(queue, Tree{65});
  EXPECT_EQ(seen, (Strings{"0 tree direct 0/2", "1 leaf vendor 5/6"}));
}

TEST_F(Instruments, ProfilerRangesNestAndCloseInOrder) {
  static std::string ranges;
  ranges.clear();
  const runtime::ProfilerRange::Hooks hooks{[](const char* name) { ranges.append("(").append(name); },
                                            [] { ranges += ')'; }};
  const auto* older = std::exchange(runtime::ProfilerRange::hooks, &hooks);
  run(queue, Tree{65});
  runtime::ProfilerRange::hooks = older;
  EXPECT_EQ(ranges, "(tree direct(leaf vendor(toyRoutine)))");
}

TEST_F(Instruments, KernelTraceIsWholeAfterEveryCallAndItsSpansNest) {
  const std::string path = directory / "trace.json";
  const ScopedSetting where("BATCHLAS_KERNEL_TRACE_PATH", path);
  const ScopedSetting trace("BATCHLAS_KERNEL_TRACE", "1");
  run(queue, Tree{65});
  reload_settings();
  in_a_child([&] { route({9}); });
  route({4});

  const std::string text = select::read_text(path);
  const auto lines = runtime::split(runtime::trim(text), '\n');
  ASSERT_EQ(lines.size(), 6U) << text;
  EXPECT_EQ(lines[0], R"({"displayTimeUnit": "ns", "traceEvents": [)");
  EXPECT_THAT(lines[1], AllOf(StartsWith(R"({"name": "tree direct", "cat": "driver", "ph": "X", "ts": )"),
                              testing::EndsWith(R"("args": {"device": "cpu:0", "call": "type=f32 n=65"}},)")));
  EXPECT_THAT(lines[2], StartsWith(R"({"name": "leaf vendor", "cat": "vendor")"));
  EXPECT_THAT(lines[3], AllOf(StartsWith(R"({"name": "toyRoutine", "cat": "step")"), testing::EndsWith("}},")));
  EXPECT_THAT(lines[4], AllOf(StartsWith(R"({"name": "leaf tiny", "cat": "kernel")"), testing::EndsWith("}}")));
  EXPECT_EQ(lines[5], "]}");

  const auto start = [&](int line) {
    return std::stod(std::string(lines[line].substr(lines[line].find("\"ts\":") + 5)));
  };
  const auto end = [&](int line) {
    return start(line) + std::stod(std::string(lines[line].substr(lines[line].find("\"dur\":") + 6)));
  };
  const std::vector<double> times{start(1), start(2), start(3), end(3), end(2), end(1), start(4), end(4)};
  EXPECT_TRUE(std::ranges::is_sorted(times)) << text;
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory), {}), 2) << "the child has a file of its own";
}

TEST_F(Instruments, ThatCannotWriteNameTheirVariableBeforeAnythingRuns) {
  const std::string below_a_file = write("file", "") + "/below";
  const ScopedSetting trace("BATCHLAS_KERNEL_TRACE", "1");
  const ScopedSetting bad("BATCHLAS_KERNEL_TRACE_PATH", below_a_file);
  EXPECT_THAT(message_of([&] { route({4}); }),
              AllOf(StartsWith("BATCHLAS_KERNEL_TRACE_PATH"), HasSubstr(below_a_file)));
  EXPECT_EQ(routes_run(), Strings{});
  const ScopedSetting no_trace("BATCHLAS_KERNEL_TRACE", "0");
  const ScopedSetting coverage("BATCHLAS_COVERAGE_OUT", below_a_file);
  EXPECT_THAT(message_of([&] { route({4}); }), AllOf(StartsWith("BATCHLAS_COVERAGE_OUT"), HasSubstr(below_a_file)));
  EXPECT_EQ(routes_run(), Strings{});
}

class Routes : public SelectTest {
 protected:
  /// Runs `work` in a process of its own, and returns the directory of its coverage.
  std::string capture(const std::string& name, const std::function<void()>& work) const {
    const ScopedSetting out("BATCHLAS_COVERAGE_OUT", directory / name);
    in_a_child(work);
    return directory / name;
  }
};

TEST_F(Routes, CountWhatIsLinkedReachedAndMissedOverProcesses) {
  const auto work = [&] {
    route({5, 100});
    route({8, 128});
    run(queue, Tree{9});
    bytes_for(queue, Tree{65});
    message_of<NoRouteError>([&] { route({101, 1, DType::C64, Uplo::Upper}); });
  };
  capture("both", work);
  const std::string merged = tools::merge_routes({capture("both", work)});
  EXPECT_THAT(merged, AllOf(StartsWith("batchlas-coverage 1\n"), HasSubstr("\nlinked leaf - cpu - - vendor 0\n"),
                            HasSubstr("\nlinked tree - cpu - - halve 0\n"), Not(HasSubstr("leaf - cpu - - warp"))));
  EXPECT_EQ(merged.substr(merged.find("\nmiss")),
            "\nmiss leaf c64 cpu uplo=U n<=128,batch<=1 - 2\n"
            "reached leaf f32 cpu uplo=L n<=16,batch<=1 tile:rows=2:cols=1 2\n"
            "reached leaf f32 cpu uplo=L n<=8,batch<=128 tiny 4\n"
            "reached tree f32 cpu - n<=16 direct 2\n");
  EXPECT_EQ(tools::merge_routes({write("merged.txt", merged)}), merged);
}

TEST_F(Routes, SurviveAProcessThatNeverReachesItsExitHandlers) {
  const std::string captured = capture("cut", [&] {
    route({4});
    _exit(0);
  });
  EXPECT_THAT(tools::merge_routes({captured}), HasSubstr("reached leaf f32 cpu uplo=L n<=4,batch<=1 tiny 1\n"));
}

TEST_F(Routes, DiffShowsTheCallsThatChanged) {
  const std::string before = capture("before", [&] {
    for (const int64_t n : {1, 4, 16}) route({n});
  });
  write_leaf_rows("f32 L 4 1 | vendor 1\n");
  const std::string after = capture("after", [&] {
    for (const int64_t n : {1, 4, 32}) route({n});
  });
  std::ostringstream out;
  EXPECT_TRUE(tools::diff_routes(before, after, out));
  EXPECT_EQ(out.str(),
            "only before: leaf f32 cpu uplo=L n<=16,batch<=1: tile:rows=2:cols=1\n"
            "changed: leaf f32 cpu uplo=L n<=4,batch<=1: tiny -> vendor\n"
            "only after: leaf f32 cpu uplo=L n<=32,batch<=1: vendor\n"
            "1 changed, 1 unchanged, 1 only before, 1 only after\n");
  EXPECT_FALSE(tools::diff_routes(after, after, out));
}

TEST_F(Routes, ReadAnEditedFileAndRefuseABadOne) {
  const std::string header = "batchlas-coverage 1\n";
  const auto merged = [&](const std::string& text) { return tools::merge_routes({write("edited", text)}); };
  EXPECT_EQ(merged("\xEF\xBB\xBF" + header + "\r\n REACHED\tleaf F32 cpu UPLO=l n<=4  tiny 3 \r\n"),
            merged(header + "reached leaf f32 cpu uplo=L n<=4 tiny 3"));
  const auto fault = [&](const std::string& text) { return message_of([&] { merged(text); }); };
  EXPECT_THAT(fault(header + "linked leaf - cpu - - tiny 0\n"), HasSubstr("edited: the capture has no 'reached' row"));
  EXPECT_THAT(fault(header + "\nreached leaf\n"), HasSubstr("edited:3: expected a status"));
  EXPECT_THAT(fault(header + "seen leaf - cpu - - tiny 0\n"), HasSubstr("edited:2: the status is 'seen'"));
  EXPECT_THAT(fault(header + "reached leaf - cpu - - tiny -1\n"), HasSubstr("edited:2: the count is '-1'"));
  EXPECT_THAT(message_of([&] { tools::merge_routes({directory}); }), HasSubstr("no 'reached' row"));
  EXPECT_THAT(message_of([&] { tools::merge_routes({directory / "gone"}); }),
              HasSubstr("gone: the file cannot be read"));
}

}  // namespace
}  // namespace batchlas::test
