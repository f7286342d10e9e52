// The entries that a thinned table keeps so that a pin of a whole family still gets good knobs.
#pragma once

#include <vector>

#include "tune/condense.hh"

namespace batchlas::tools {

/// A pinned call takes its knobs from the nearest row that names a runnable route of the family. Appends such routes to
/// the rows, the most useful first, while one saves the cells enough time.
void add_knob_entries(const select::Metric& metric, const std::vector<TimedCell>& cells, RouteSet family,
                      std::vector<MergedRow>& rows);

}  // namespace batchlas::tools
