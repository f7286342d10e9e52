// `batchlas tune --thin`, judged by the library's own choices against the times of the full table.
#include <algorithm>

#include "batchlas/settings.hh"
#include "cells.hh"
#include "commands.hh"
#include "files.hh"
#include "harness.hh"
#include "runtime/text.hh"

namespace batchlas::test {
namespace {

using select::Table;
using testing::HasSubstr;
using testing::Not;

class Thin : public ToolTest {
 protected:
  Output run(int (*command)(const tools::TuneOptions&)) const {
    const ScopedSetting vendors("BATCHLAS_NO_VENDOR", std::nullopt);
    return capture([&] { return command(options); });
  }

  /// "narrow" wins as far as it runs. Then "first" wins small batches and "second" large ones.
  void write_full_table() const {
    std::string text =
        "# timed f32 | first narrow second | twice.narrow=3 | a machine\nbatchlas-table 1\nop twice\n"
        "device cpu_baseline\nkeys type:exact n:log:3 batch:log\n";
    for (const int n : {2, 4, 8, 16, 32, 64}) {
      for (const int batch : {16, 128, 1024, 8192}) {
        text += fmt::format("f32 {} {} | {}{}\n", n, batch, n <= 10 ? "narrow 1 | " : "",
                            batch <= 128 ? "first 2 | second 8" : "second 2 | first 8");
      }
    }
    write(table, text);
  }

  static std::string route(const cases::Problem& problem, const QueueOptions& how = {}) {
    Queue queue(Device("cpu"), how);
    return tools::survey(queue, problem).chosen()->spelling;
  }
  static std::string route(int64_t n, int64_t batch, const QueueOptions& how = {}) {
    return route(cases::Problem(cases::find("twice"), DType::F32, n, batch), how);
  }

  void SetUp() override {
    ToolTest::SetUp();
    options = {.scope = {{"twice"}, {"f32"}, {}, {}, {}, "cpu"}, .folder = folder.string()};
  }

  ScopedSetting isa{"BATCHLAS_CPU_ISA", "baseline"};
  tools::TuneOptions options;
  const std::string table = "twice.cpu_baseline.txt";
};

TEST_F(Thin, KeepsTheChoicesOnBetweenAndBeyondTheCells) {
  write_full_table();
  EXPECT_THAT(run(tools::thin).text, HasSubstr("2 of 24 rows are kept"));
  reload_settings();
  for (const int64_t n : {1, 3, 10, 11, 23, 100}) {
    for (const int64_t batch : {1, 50, 300, 400, 5000, 1 << 22}) {
      EXPECT_EQ(route(n, batch), n <= 10 ? "narrow" : (batch <= 300 ? "first" : "second")) << n << " " << batch;
      EXPECT_EQ(route(n, batch, {.reproducible = true}), n <= 10 ? "narrow" : "second") << n << " " << batch;
    }
  }
  const std::string thinned = read(table);
  EXPECT_THAT(run(tools::thin).text, HasSubstr("no table for cpu_baseline that is still to be thinned"));
  EXPECT_EQ(read(table), thinned);
  EXPECT_EQ(run(tools::list_stale).status, 0);
}

TEST_F(Thin, APartialRunChangesOnlyItsOwnCellsAndAWholeOneReplacesTheRows) {
  write_full_table();
  run(tools::thin);
  family("first").milliseconds = 20;
  options.scope.orders = {"32"};
  options.scope.batches = {"16"};
  ASSERT_EQ(run(tools::tune).status, 0);
  EXPECT_EQ(route(32, 20), "second");
  EXPECT_EQ(route(32, 128), "first");
  EXPECT_EQ(route(64, 16), "first");
  family("first").milliseconds = 0;
  options.scope.orders = options.scope.batches = {};
  ASSERT_EQ(run(tools::tune).status, 0);
  EXPECT_THAT(read(table), Not(HasSubstr("thinned")));
}

TEST_F(Thin, RefusesAnOpWithAFailedRoute) {
  family("second").fault = Behaviour::Fault::LastItemWrong;
  options.scope.batches = {"100"};
  ASSERT_EQ(run(tools::tune).status, 1);
  EXPECT_THAT(run(tools::thin).text, HasSubstr("a route of twice failed"));
  EXPECT_THAT(read(table), Not(HasSubstr("thinned")));
}

TEST_F(Thin, AMeasuredTableKeepsItsBoundsInEveryMode) {
  const std::string name = "potrf.cpu_baseline.txt";
  const std::string text = tools::read_file(std::filesystem::path(BATCHLAS_STORED) / name);
  write(name, text);
  options.scope.ops = {"potrf"};
  ASSERT_EQ(run(tools::thin).status, 0);
  reload_settings();
  EXPECT_LT(read(name).size(), text.size() / 5);

  double sum = 0;
  const std::vector<Table::Row> rows = Table::parse(text, name).rows;
  for (const Table::Row& row : rows) {
    cases::Problem problem(cases::find("potrf"));
    problem.set("type", row.key[0]).set("ragged", row.key[1] == "Y" ? "1" : "0").set("uplo", row.key[2]);
    problem.set("n", row.key[3]).set("batch", row.key[4]);
    // How many times as long as the row's best runnable entry among those that begin so the pinned choice takes.
    const auto slowdown = [&](const std::string& pin, const std::string& prefix) {
      const ScopedPin pinned("potrf", pin);
      Queue queue(Device("cpu"));
      const tools::Survey routes = tools::survey(queue, problem);
      const auto runnable = routes.runnable();
      const auto best = std::ranges::find_if(row.entries, [&](const Table::Entry& entry) {
        return entry.spelling.starts_with(prefix) && (pin != "native" || entry.spelling != "vendor") &&
               std::ranges::count(runnable, entry.spelling, &select::Candidate::spelling) > 0;
      });
      if (best == row.entries.end()) return 1.0;
      const auto taken = std::ranges::find(row.entries, routes.chosen()->spelling, &Table::Entry::spelling);
      return taken == row.entries.end() ? 1e9 : taken->ns / best->ns;
    };
    sum += slowdown("auto", "");
    EXPECT_LE(slowdown("auto", ""), 1.05) << to_string(row);
    EXPECT_LE(slowdown("native", ""), 1.05) << to_string(row);
    EXPECT_LE(slowdown("panels", "panels"), 1.5) << to_string(row);
  }
  EXPECT_LT(sum / static_cast<double>(rows.size()), 1.01);
}

}  // namespace
}  // namespace batchlas::test
