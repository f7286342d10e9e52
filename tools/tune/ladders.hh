// The sparse grid that takes an op's table over the whole range of calls: large, tall and wide items, and few of them.
#pragma once

#include <string>
#include <vector>

#include "cases/case.hh"

namespace batchlas::tools {

/// Shapes that differ in one size. Each is timed on batches from 1 to a full one.
struct Ladder {
  std::string pattern;  ///< Settings as `Problem::apply` takes them, with "{0}" for the size.
  std::vector<int64_t> sizes;
  bool essential = true;  ///< Otherwise it is timed only after the essential ones of all ops.
  int64_t gridded = 0;    ///< Up to this size the op's own grid has these shapes too.

  cases::Problem at(const cases::Case& op, DType type, int64_t size) const;
};

/// The shapes that an op's drivers call it with come first. Empty for an op that has no table.
std::vector<Ladder> ladders_of(const cases::Case& op);

/// The op's share of a limited time, where most have 1.
double worth_of(const cases::Case& op);

}  // namespace batchlas::tools
