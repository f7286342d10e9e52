// What the manual's pages say of the library, and of one another.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "cases/case.hh"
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
      std::erase_if(slug, [](char letter) { return std::string_view("`,.'").find(letter) != std::string_view::npos; });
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

bool any_family(const select::Operation& operation, bool gpu, const auto& wanted) {
  return std::ranges::any_of(operation.candidates(gpu), wanted, &select::Candidate::family);
}

bool has_vendor(const select::Operation& operation, Backend backend) {
  return any_family(operation, backend != Backend::CPU, [&](const select::Family* family) {
    return family->kind == select::FamilyKind::Vendor && family->linked(backend);
  });
}

/// A stage's family may take a ragged batch from a driver, and not from a user. The op's case tests what users may
/// pass.
bool takes_ragged(const select::Operation& operation) {
  const auto found = std::ranges::find(cases::all(), operation.name(), &cases::Case::name);
  if (found != cases::all().end()) return cases::Problem(*found).has("ragged");
  return any_family(operation, false, [](const select::Family* family) { return family->takes_ragged; });
}

TEST_F(Pages, ListEveryOpWithItsRaggedAndVendorRoutes) {
  std::set<std::string> listed;
  for (const std::string& line : lines_of(root / "docs/ops.md")) {
    if (!line.starts_with("| `")) continue;
    const auto cells = runtime::split(line, '|');
    for (const std::string_view quoted : runtime::split(cells.at(1), ',')) {
      const select::Operation& operation = select::find_operation(quoted.substr(1, quoted.size() - 2));
      listed.insert(operation.name());
      EXPECT_EQ(takes_ragged(operation), cells.at(3) == "Yes") << quoted;
      for (const auto& [backend, cell] : {std::pair{Backend::CUDA, cells.at(4)}, {Backend::CPU, cells.at(5)}}) {
        if (!has_vendor(select::find_operation("gemm"), backend)) continue;
        EXPECT_EQ(has_vendor(operation, backend), !cell.empty()) << quoted << " on " << to_string(backend);
      }
    }
  }
  for (const select::Operation* operation : select::operations())
    EXPECT_TRUE(listed.contains(operation->name())) << operation->name();
}

}  // namespace
}  // namespace batchlas::test
