// What the benchmark found in a cell, and the forms that it is printed in.
#pragma once

#include <string>
#include <vector>

#include "cases/case.hh"
#include "race.hh"

namespace batchlas::tools {

struct CellResult {
  cases::Problem problem;
  double roof_ns = 0;
  std::vector<Outcome> routes{};  ///< The automatic choice first; never empty.
  std::vector<Outcome> peers{};

  const Outcome& chosen() const { return routes.front(); }
  /// The fastest peer's time over the route's; 0 if either is missing.
  double ratio(const Outcome& route) const;
  /// 0 if the route failed.
  double roof_share(const Outcome& route) const { return route.passed() ? roof_ns / route.ns : 0; }
};

/// The route, its time, the ratio, the share of the roof, the residual and each peer's time.
std::string table_header();
std::string table_line(const CellResult& cell);
/// The fastest route's ratio and share of the roof, every route's time, and the fastest peer's.
std::string candidates_header();
std::string candidates_line(const CellResult& cell);
/// A line for each route or peer that failed.
std::string failure_lines(const CellResult& cell);

std::string csv_header();
/// A row for each route and peer.
std::string csv_rows(const CellResult& cell, const std::string& device);

}  // namespace batchlas::tools
