// The symbolic half of ILU(k), on the host.
#pragma once

#include <vector>

#include "batchlas/ops/iluk_factorize.hh"

namespace batchlas::ops {

/// The arrays of an `AnyIlu` for one item.
struct IluPattern {
  std::vector<int32_t> offsets;
  std::vector<int32_t> columns;
  std::vector<int32_t> schedule;

  /// `a` has a valid structure in host memory.
  IluPattern(const AnyCsr& a, int64_t item, const IlukOptions& options);
};

}  // namespace batchlas::ops
