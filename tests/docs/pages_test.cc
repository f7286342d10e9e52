// What the manual's pages say of the library, and of one another.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "cases/case.hh"
#include "descriptions/description.hh"
#include "runtime/text.hh"
#include "select/operation.hh"

namespace batchlas::test {
namespace {

namespace fs = std::filesystem;

const fs::path root = BATCHLAS_SOURCE;

class Pages : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(root / "docs")) GTEST_SKIP() << "the source is not here";
  }

  static std::vector<std::string> lines_of(const fs::path& page) {
    std::vector<std::string> lines;
    std::ifstream file(page);
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    return lines;
  }

  static bool has_heading(const fs::path& page, std::string_view anchor) {
    return std::ranges::any_of(lines_of(page), [&](const std::string& line) {
      if (!line.starts_with('#')) return false;
      std::string slug = runtime::fold(line.substr(line.find_first_not_of('#')));
      std::erase_if(slug, [](char letter) { return std::string_view("`,.'+").find(letter) != std::string_view::npos; });
      std::ranges::replace(slug, ' ', '-');
      return slug == anchor;
    });
  }
};

TEST_F(Pages, LinkToFilesAndHeadingsThatExist) {
  std::vector<fs::path> pages{root / "README.md", root / "CHANGELOG.md"};
  pages.insert(pages.end(), fs::directory_iterator(root / "docs"), {});
  for (const fs::path& page : pages) {
    for (const std::string& line : page.extension() == ".md" ? lines_of(page) : std::vector<std::string>()) {
      for (auto at = line.find("]("); at != std::string::npos; at = line.find("](", at + 1)) {
        const std::string link = line.substr(at + 2, line.find(')', at) - at - 2);
        if (link.find(' ') != std::string::npos) continue;  // A lambda.
        const auto parts = runtime::split(link, '#');
        const fs::path target = parts.front().empty() ? page : page.parent_path() / parts.front();
        EXPECT_TRUE(fs::exists(target) && (parts.size() == 1 || has_heading(target, parts[1]))) << page << ": " << link;
      }
    }
  }
}

/// A stage's family may take a ragged batch from a driver, and not from a user. The op's case tests what users may
/// pass.
bool takes_ragged(const select::Operation& operation) {
  const auto found = std::ranges::find(cases::all(), operation.name(), &cases::Case::name);
  if (found != cases::all().end()) return cases::Problem(*found).has("ragged");
  return std::ranges::any_of(operation.candidates(false), &select::Family::takes_ragged, &select::Candidate::family);
}

std::vector<std::string> table_of_ops() {
  std::vector<std::string> rows{"| Op | Operands | Does | Ragged | Vendor on CUDA | Vendor on the CPU |",
                                "|---|---|---|---|---|---|"};
  for (const descriptions::Description* op : descriptions::all()) {
    std::vector<std::string> operands;
    std::ranges::transform(op->operands, std::back_inserter(operands), &descriptions::Parameter::name);
    const auto cell = [](std::string_view text) { return text.empty() ? " |" : fmt::format(" {} |", text); };
    rows.push_back(fmt::format("| `{}` | `{}` | {} | {} |{}{}", op->name, runtime::join(operands, ", "),
                               op->summary.does, takes_ragged(select::find_operation(op->name)) ? "Yes" : "No",
                               cell(op->summary.cuda), cell(op->summary.cpu)));
  }
  return rows;
}

/// With BATCHLAS_WRITE_DOCS set, it writes the table into the page.
TEST_F(Pages, HaveTheTableOfOpsThatTheDescriptionsGive) {
  const fs::path page = root / "docs/ops.md";
  const std::vector<std::string> table = table_of_ops();
  std::vector<std::string> lines = lines_of(page);
  const auto first = std::ranges::find(lines, table.front());
  ASSERT_NE(first, lines.end()) << "there is no line " << table.front();
  const auto end = std::find(first, lines.end(), "");
  if (std::getenv("BATCHLAS_WRITE_DOCS") == nullptr) {
    EXPECT_EQ(runtime::join(std::vector(first, end), "\n"), runtime::join(table, "\n"))
        << "Run this test with BATCHLAS_WRITE_DOCS=1 to update the page.";
    return;
  }
  lines.insert(lines.erase(first, end), table.begin(), table.end());
  EXPECT_TRUE(std::ofstream(page) << runtime::join(lines, "\n") << '\n');
}

}  // namespace
}  // namespace batchlas::test
