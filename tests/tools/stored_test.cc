// Tables, a ledger and a coverage file, exactly as the first release wrote them.
#include "commands.hh"
#include "files.hh"
#include "harness.hh"
#include "inspect/routes.hh"
#include "runtime/text.hh"
#include "select/ranking.hh"
#include "tune/ledger.hh"
#include "tune/table_files.hh"

namespace batchlas::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const std::filesystem::path stored = BATCHLAS_STORED;

/// Each row as it would be written today, by its key.
std::map<std::vector<std::string>, std::string> rows_in(const std::string& text) {
  std::map<std::vector<std::string>, std::string> rows;
  for (const select::Table::Row& row : select::Table::parse(text, "table").rows) rows[row.key] = to_string(row);
  return rows;
}

class Stored : public ToolTest {
 protected:
  /// A ledger serves only the machine that wrote it, so this one's name is put in.
  void SetUp() override {
    ToolTest::SetUp();
    const tools::Machine machine = tools::machine_of(Device("cpu"));
    const std::string libraries = machine.software.substr(machine.software.find(','));
    ledger = replaced(tools::read_file(stored / "cpu_baseline.ledger"), "AMD EPYC, 2 threads", machine.hardware);
    ledger = replaced(ledger, ", GNU 12.2.0, LAPACK 3.11.0, OpenBLAS 0.3.21", libraries);
    write("cpu_baseline.ledger", ledger);
    options = {.scope = {{"sytrd"}, {"f32"}, {"8", "24"}, {"32"}, {}, "cpu"}, .folder = folder.string()};
  }

  ScopedSetting isa{"BATCHLAS_CPU_ISA", "baseline"};
  std::string ledger;
  tools::TuneOptions options;
};

TEST_F(Stored, TablesOpenWithEveryRowAndEntry) {
  const auto paths = tools::tables_in(stored);
  ASSERT_EQ(paths.size(), 4U);
  for (const std::filesystem::path& path : paths) {
    const std::string text = tools::read_file(path);
    const auto file = tools::TableFile::parse(text, path.string());
    EXPECT_THAT(file.origins.at("f32").machine, HasSubstr("BatchLAS 0.1.0"));
    const auto ranking =
        select::load_ranking(select::find_operation(file.table.op), file.is_for_gpu(), file.table.device, stored);
    EXPECT_EQ(ranking->source(), path);
    std::ptrdiff_t entries = 0;
    for (const auto& group : ranking->groups()) {
      for (const auto& row : group.rows) entries += std::ssize(row.candidates);
    }
    EXPECT_EQ(entries, std::ranges::count(text, '|')) << path;
  }
}

TEST_F(Stored, ATableDecidesAndIsExplained) {
  const ScopedSetting tables("BATCHLAS_TUNED_DIR", stored.string());
  const Output output = capture([] { return tools::explain({{"stedc"}, {}, {"8"}, {"32"}, {}, "cpu"}); });
  EXPECT_THAT(output.text, testing::ContainsRegex("route +levels:leaf=32\n"));
  EXPECT_THAT(output.text, HasSubstr("f32 V 8 32 | levels:leaf=32 1269 | levels:leaf=8 1336 | levels:leaf=16 1340"));
}

TEST_F(Stored, ALedgerResumesAndItsTableLosesNothing) {
  const std::string name = "sytrd.cpu_baseline.txt";
  const std::string old = tools::read_file(stored / name);
  if (!tools::TableFile::parse(old, name).changes_since_timing("f32").empty()) {
    GTEST_SKIP() << "a raised revision has outdated these timings";
  }
  write(name, old);
  EXPECT_EQ(capture([&] { return tools::list_stale(options); }).status, 0);
  EXPECT_THAT(capture([&] { return tools::tune(options); }).text, HasSubstr("0 cells timed, 2 from the ledger"));
  EXPECT_EQ(rows_in(read(name)), rows_in(old));

  std::filesystem::remove(folder / name);
  EXPECT_THAT(capture([&] { return tools::tune(options); }).text, HasSubstr("0 cells timed, 2 from the ledger"));
  EXPECT_THAT(read(name), HasSubstr("\nf32 8 32 | blocked:nb=16 539.2 | blocked:nb=32 541.4 | blocked:nb=8 543.3\n"));
}

TEST_F(Stored, ALedgerGatesAndOnlyGrows) {
  options.tolerance = 1e6;
  EXPECT_THAT(capture([&] { return tools::gate(options); }).text, HasSubstr("0 of 2 cells fail"));
  options.scope.orders = {"8", "9"};
  EXPECT_EQ(capture([&] { return tools::tune(options); }).status, 0);
  EXPECT_THAT(read("cpu_baseline.ledger"), testing::AllOf(StartsWith(ledger), HasSubstr("n=9 batch=32")));
}

TEST_F(Stored, ALedgersUnknownFamilyIsSkippedWithOneWarning) {
  write("cpu_baseline.ledger", replaced(ledger, "batch=32 |", "batch=32 | sizes:classes=4 0.001 |"));
  options.tolerance = 1e6;
  const Output gated = capture([&] { return tools::gate(options); });
  EXPECT_EQ(gated.status, 0);
  const std::string warning = "sytrd has no route 'sizes' on the CPU";
  EXPECT_THAT(gated.text, HasSubstr(warning));
  EXPECT_EQ(gated.text.find(warning), gated.text.rfind(warning));
  EXPECT_EQ(capture([&] { return tools::tune(options); }).status, 0);
  EXPECT_THAT(read("sytrd.cpu_baseline.txt"), testing::Not(HasSubstr("sizes")));
}

TEST_F(Stored, ACoverageFileMergesToItsOwnRows) {
  const std::string text = tools::read_file(stored / "potrf.coverage");
  const std::string merged = tools::merge_routes({stored / "potrf.coverage"});
  for (const std::string_view line : runtime::split(text, '\n')) EXPECT_THAT(merged, HasSubstr(std::string(line)));
}

}  // namespace
}  // namespace batchlas::test
