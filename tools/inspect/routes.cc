#include "inspect/routes.hh"

#include <algorithm>
#include <filesystem>
#include <ostream>
#include <set>

#include "runtime/text.hh"
#include "select/coverage.hh"
#include "select/statements.hh"

namespace batchlas::tools {
namespace {

using select::Coverage;

std::set<std::string> files_of(const std::string& capture) {
  std::error_code error;
  if (!std::filesystem::is_directory(capture, error)) return {capture};
  std::set<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(capture, error)) {
    if (entry.path().extension() == ".coverage") files.insert(entry.path().string());
  }
  if (error) runtime::reject("{}: the directory cannot be read: {}", capture, error.message());
  return files;
}

/// Rejects captures that hold no call. Two of those would compare equal, and suggest that no route has changed.
Coverage read_captures(const std::vector<std::string>& captures) {
  std::set<std::string> files;
  for (const std::string& capture : captures) files.merge(files_of(capture));
  Coverage coverage;
  for (const std::string& file : files) coverage.read(select::read_text(file), file);
  if (std::ranges::none_of(coverage.calls, [](const auto& entry) { return entry.first.status == "reached"; })) {
    runtime::reject("{}: the capture has no 'reached' row; run a program with BATCHLAS_COVERAGE_OUT set to a directory",
                    runtime::join(captures, ", "));
  }
  return coverage;
}

/// For each kind of call, the routes that it took.
std::map<std::string, std::string> routes_of(const Coverage& coverage) {
  std::map<std::string, std::string> routes;
  for (const auto& [row, calls] : coverage.calls) {
    if (row.status == "linked") continue;
    std::string& taken = routes[runtime::join({row.op, row.type, row.backend, row.flags, row.shape}, " ")];
    taken.append(taken.empty() ? "" : ", ").append(row.status == "miss" ? "(no route)" : row.route);
  }
  return routes;
}

}  // namespace

std::string merge_routes(const std::vector<std::string>& captures) { return read_captures(captures).text(); }

bool diff_routes(const std::string& before, const std::string& after, std::ostream& out) {
  const auto old_routes = routes_of(read_captures({before}));
  auto new_routes = routes_of(read_captures({after}));
  int changed = 0;
  int same = 0;
  for (const auto& [call, routes] : old_routes) {
    const auto now = new_routes.extract(call);
    if (now.empty()) {
      out << fmt::format("only before: {}: {}\n", call, routes);
    } else if (now.mapped() != routes) {
      out << fmt::format("changed: {}: {} -> {}\n", call, routes, now.mapped());
      ++changed;
    } else {
      ++same;
    }
  }
  for (const auto& [call, routes] : new_routes) out << fmt::format("only after: {}: {}\n", call, routes);
  out << fmt::format("{} changed, {} unchanged, {} only before, {} only after\n", changed, same,
                     old_routes.size() - changed - same, new_routes.size());
  return changed > 0;
}

}  // namespace batchlas::tools
