// The text of tables and pins: as users save it, malformed, and fuzzed. BATCHLAS_FUZZ_ROUNDS lengthens the fuzzing.
#include <algorithm>
#include <cstdlib>
#include <random>

#include "runtime/text.hh"
#include "select/ranking.hh"
#include "select/toy.hh"

namespace batchlas::test {
namespace {

using select::Table;
using testing::HasSubstr;
using testing::StartsWith;

const std::string clean = leaf_header +
                          "f32 L 4 1 | vendor 1.5 | tiny 2e+04\n"
                          "thinned\n"
                          "f32 U 2-4 1+ | tile:rows=4:cols=3 0.25\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST(ThinnedRows, LeaveOutTheValuesThatTheyRepeat) {
  const Table table = Table::parse(clean + "17-33 =|tiny 2\n64+|tiny 3\n", "test");
  EXPECT_EQ(to_string(table.rows.at(2)), "f32 U 17-33 17-33 | tiny 2");
  EXPECT_EQ(to_string(table.rows.at(3)), "f32 U 17-33 64+ | tiny 3");
  EXPECT_THAT(table.text(), testing::EndsWith("\n17-33 =|tiny 2\n64+|tiny 3\n"));
  EXPECT_THROW(Table::parse(leaf_header + "f32 L 4 1 | tiny 1\n8 1 | tiny 2\n", "test"), std::invalid_argument);
}

int fuzz_rounds() {
  const char* rounds = std::getenv("BATCHLAS_FUZZ_ROUNDS");
  return runtime::parse_number<int>(rounds == nullptr ? "" : rounds).value_or(3000);
}

std::string mutated(std::string text, std::mt19937& random) {
  static const Strings pieces{"|",     ":",    "=",    " ",     "\n",     "\r", "#",
                              "-",     "nan",  "inf",  "1e999", "1e-320", "0",  "log",
                              "exact", "tile", "rows", "keys",  "{}",     "%s", "99999999999999999999",
                              {'\0'}};
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t at = random() % (text.size() + 1);
    const std::string choices[] = {"",
                                   pieces[random() % pieces.size()],
                                   {static_cast<char>(random())},
                                   text.substr(random() % (text.size() + 1), random() % 40)};
    const std::string& inserted = choices[random() % 4];
    text.replace(at, random() % 4, inserted);
  }
  return text;
}

class Tables : public SelectTest {};

TEST_F(Tables, ReadTheSameHoweverTheyWereSaved) {
  std::string upper = clean;
  for (char& letter : upper) letter = static_cast<char>(std::toupper(letter));
  for (const std::string& text :
       {clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), "\xEF\xBB\xBF" + clean,
        replaced(clean, "\n", " \t\n\n  "), replaced(clean, " ", " \t "), replaced(clean, " | ", "|"),
        replaced(replaced(clean, ":", " : "), "=", " = "), "# mine\n" + replaced(clean, "\n", " # a | b\n"),
        runtime::fold(clean), upper}) {
    write("leaf.cpu_baseline.txt", text);
    EXPECT_EQ(route({4}), "vendor") << text;
    EXPECT_EQ(route({4, 1, DType::F32, Uplo::Upper}), "tile:rows=4:cols=3") << text;
    EXPECT_EQ(runtime::fold(Table::parse(text, "").text()), runtime::fold(Table::parse(clean, "").text()));
  }
}

TEST_F(Tables, ThatAreMalformedNameTheFileAndLine) {
  const std::vector<Strings> faults{
      {clean, "", ":1: the file is empty"},
      {"batchlas-table", "table", ":1: expected 'batchlas-table 1'"},
      {"table 1", "table 2", ":1: the file has format version 2"},
      {"batch", {'\xFF', '\xFE', 'b', '\0'}, ":1: the line has a zero byte; save the file as UTF-8"},
      {"op leaf", "op tree", ":2: the table is for tree, not leaf"},
      {"device cpu_baseline", "", ":4: expected 'device'"},
      {clean.substr(clean.find("keys")), "", ":3: the table ends before its 'keys' line"},
      {"log:3", "log:0", ":4: the key 'n:log:0' is not"},
      {"log:3", "log:1e300", ":4: the key 'n:log:1e300' is not"},
      {"batch:log", "N:log", ":4: the key 'N' stands twice"},
      {"batch:log", "size:log", ":4: 'size' is no log key of leaf"},
      {"batch:log", "batch:exact", ":4: 'batch' is no exact key of leaf"},
      {"L 4 1", "L 4", ":5: the row has 3 key values, but there are 4 keys"},
      {"L 4", "L -4", ":5: n is '-4', but must be a whole number"},
      {"L 4", "L 8-4", ":5: n is '8-4', but must be a whole number, or a range"},
      {"L 4", "L 4-8+", ":5: n is '4-8+', but must be a whole number, or a range"},
      {"f32 U", "f23 U", ":7: type is 'f23'"},
      {"f32 U", "f32 upper", ":7: uplo is 'upper', but must be one letter"},
      {"1.5", "1,5", ":5: 'vendor 1,5' is not a route and its positive time"},
      {"1.5", "nan", ":5: 'vendor nan' is not a route and its positive time"},
      {"| tile:rows=4:cols=3 0.25", "", ":7: the row has no route"},
  };
  for (const Strings& fault : faults) {
    for (const char* ending : {"\n", "\r\n"}) {
      const auto path = write("leaf.cpu_baseline.txt", replaced(replaced(clean, fault[0], fault[1]), "\n", ending));
      EXPECT_THAT(message_of([&] { route({4}); }), StartsWith(path + fault[2]));
      EXPECT_THROW(route({4}), std::invalid_argument) << "the second call";
    }
  }
  std::filesystem::remove(directory / "leaf.cpu_baseline.txt");
  std::filesystem::create_directory(directory / "leaf.cpu_baseline.txt");
  EXPECT_THAT(message_of([&] { route({4}); }), HasSubstr("leaf.cpu_baseline.txt: the file cannot be read"));
}

TEST_F(Tables, WithoutRowsOrUnderAnotherNameChangeNothing) {
  write("leaf.cpu_baseline.txt.orig", "not a table");
  write("leaf.txt", "not a table");
  write_leaf_rows("");
  EXPECT_EQ(route({4}), "tiny");
}

TEST_F(Tables, InTheLibraryFitTheirOpsAndYieldToTheDirectory) {
  for (const auto& [file, text] : select::embedded_tables()) {
    Table table = Table::parse(text, file);
    EXPECT_EQ(file, table.op + "." + table.device + ".txt");
    const auto source = [&] {
      const bool gpu = !table.device.starts_with("cpu_");
      return select::load_ranking(select::find_operation(table.op), gpu, table.device, directory)->source();
    };
    EXPECT_EQ(source(), "built-in " + std::string(file));
    const std::string path = write(std::string(file), table.text());
    EXPECT_EQ(source(), path);
  }
}

TEST_F(Tables, InTheLibraryAreThinnedToHalfAMegabyteAndNameOnlyKnownRoutes) {
  std::size_t bytes = 0;
  for (const auto& [file, text] : select::embedded_tables()) {
    bytes += text.size();
    const Table table = Table::parse(text, file);
    EXPECT_TRUE(std::ranges::all_of(table.rows, &Table::Row::thinned)) << file << " needs `batchlas tune --thin`";
    for (const Table::Row& row : table.rows) {
      for (const Table::Entry& entry : row.entries) {
        ASSERT_EQ(select::find_operation(table.op).named_by(entry.spelling, !table.device.starts_with("cpu_")).size(),
                  1U)
            << file << ": " << entry.spelling;
      }
    }
  }
  EXPECT_LE(bytes, 500'000U);
}

TEST_F(Tables, WhenFuzzedAreRefusedWithALineOrSurviveARoundTrip) {
  std::mt19937 random(11);
  int accepted = 0;
  stderr_of([&] {
    for (int round = fuzz_rounds(); round > 0; --round) {
      const std::string text = mutated(clean, random);
      Table table;
      try {
        table = Table::parse(text, "f");
        const select::Ranking ranking(select::find_operation("leaf"), false, table, "f");
        ASSERT_EQ(ranking.nearest({DType::F32, Uplo::Lower, 4, 1}, false) == nullptr, table.rows.empty()) << text;
      } catch (const std::invalid_argument& error) {
        const auto parts = runtime::split(error.what(), ':');
        ASSERT_TRUE(parts.size() > 2 && parts[0] == "f" && runtime::parse_number<int>(parts[1]) > 0) << error.what();
        continue;
      }
      ++accepted;
      ASSERT_EQ(Table::parse(table.text(), "f").text(), table.text()) << text;
    }
  });
  EXPECT_GT(accepted, 0);
}

TEST_F(Tables, AndPinsWhenFuzzedAreRefusedOrTakeTheFamilyThatTheyName) {
  std::mt19937 random(13);
  int accepted = 0;
  stderr_of([&] {
    for (int round = fuzz_rounds(); round > 0; --round) {
      const std::string text = mutated(round % 2 == 0 ? "tile:rows=4:cols=3" : "tile:2", random);
      const ScopedPin pin("leaf", text);
      std::string taken;
      const std::string message = message_of([&] { taken = route({4}); });
      if (taken.empty()) {
        ASSERT_THAT(message, StartsWith("leaf: '"));
      } else if (!runtime::trim(text).empty()) {
        ASSERT_EQ(runtime::split(taken, ':').front(), runtime::fold(runtime::split(text, ':').front())) << text;
        ++accepted;
      }
    }
  });
  EXPECT_GT(accepted, 0);
}

}  // namespace
}  // namespace batchlas::test
