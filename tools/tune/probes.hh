// The calls on which a thinned table must choose nearly as well as the full one. docs/tables.md lists the bounds.
#pragma once

#include <vector>

#include "tune/condense.hh"

namespace batchlas::tools {

/// The routes that are left to a call when it may use no vendor, when it is ragged, and when it is pinned to a family.
struct Restrictions {
  RouteSet native = 0;
  RouteSet ragged = 0;  ///< None if ragged calls have rows of their own.
  std::vector<RouteSet> families{};
};

/// A call whose runnable routes are known.
struct KnownCall {
  select::Position position;
  RouteSet runnable;
  bool saturating;  ///< A driver makes it for a batch that saturates the device.
};

/// A row that was thinned before, and stays as it is.
struct OlderRow {
  select::Box box;
  RouteList entries;
};

/// What rows with the same exact keys are thinned from.
struct Evidence {
  std::vector<TimedCell> cells{};
  std::vector<KnownCall> calls{};
  std::vector<OlderRow> older{};
};

void mark_saturated(const select::Metric& metric, std::vector<TimedCell>& cells);

/// Once a saturated cell stands for all larger batches, it draws in drivers' calls that the full table gave to a cell
/// of smaller items. Puts a copy of that cell at each such call whose route would change, before the others.
void add_stand_ins(const select::Metric& metric, Evidence& evidence, double slack);

/// Probes on, between and beyond cells that have the same exact keys, and at the calls that they serve. The probes that
/// matter most come first. `slack` widens all bounds but those for a grid's saturating batches.
std::vector<Probe> probes_for(const select::Metric& metric, const Evidence& evidence, const Restrictions& restrictions,
                              double slack);

}  // namespace batchlas::tools
