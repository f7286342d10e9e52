// The search for a few rows that make the same choices as many. Neighbouring rows are merged into ranges, and each
// row's entries are learnt as a decision list (Rivest, 1987).
#pragma once

#include <cstdint>
#include <vector>

#include "select/metric.hh"

namespace batchlas::tools {

/// Some of an op's candidates, one bit for each place in `Operation::candidates`.
using RouteSet = uint64_t;
/// Candidates by that place, in the order of preference.
using RouteList = std::vector<int>;

inline RouteSet only(int route) { return RouteSet{1} << route; }

/// A row of a full table.
struct TimedCell {
  select::Position position{};
  bool saturated = false;  ///< No cell of up to twice its size has a larger batch, so it stands for all larger batches.
  bool stand_in = false;   ///< It has the times of the cell that serves its position in the full table.
  RouteList ranked{};
  RouteSet timed = 0;        ///< The same routes.
  RouteSet untimed = 0;      ///< The others that can run the cell.
  std::vector<double> ns{};  ///< By route.

  select::Box box() const { return {position, position}; }
  /// With every larger batch if it is saturated.
  select::Box thinned_box(const select::Metric& metric) const;
  /// The route that the row picks among these; -1 for none.
  int choice(RouteSet runnable) const;
};

/// Of the routes that can run a call, the first that its row names must be a good one.
struct Demand {
  RouteSet runnable;
  RouteSet good;
  const TimedCell* cell = nullptr;  ///< The call's own times, if it was timed.
  bool required = true;             ///< Otherwise the row may also name none of them.
};

/// A call that the thinned rows must serve well.
struct Probe {
  select::Position position;
  bool ignores_batch;
  std::vector<Demand> demands;
  /// Its distance from the rows that were thinned before. They keep it unless a new row is as near.
  float reach = INFINITY;
  bool needs_new_row = false;  ///< A cell that those rows miss or serve badly; without them, one of the largest.
};

/// The first of `ranked` that is in the set; -1 for none.
int first_of(const RouteList& ranked, RouteSet set);

/// A row of a thinned table.
struct MergedRow {
  select::Box box;
  std::vector<int> cells;  ///< Those that were merged, in ascending order.
  RouteSet timed = 0;      ///< In any of them.
  RouteList entries{};
};

/// Rows, in the table's order, that meet the demands in as few bytes as the search finds. `entry_bytes` has each
/// route's size. A demand is waived if it conflicts with an earlier one even while each cell has a row of its own.
std::vector<MergedRow> condense(const select::Metric& metric, const std::vector<TimedCell>& cells,
                                std::vector<Probe> probes, const std::vector<int>& entry_bytes);

}  // namespace batchlas::tools
