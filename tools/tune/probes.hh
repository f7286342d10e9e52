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
  bool under_ladder;
};

void mark_saturated(const select::Metric& metric, std::vector<TimedCell>& cells);

/// Probes on, between and beyond cells that have the same exact keys, and at the calls that they serve. The probes that
/// matter most come first.
std::vector<Probe> probes_for(const select::Metric& metric, const std::vector<TimedCell>& cells,
                              const Restrictions& restrictions, const std::vector<KnownCall>& calls);

}  // namespace batchlas::tools
