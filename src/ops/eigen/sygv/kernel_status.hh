// The pass that works out sygv's `info`.
#pragma once

#include "passes/pass.hh"

namespace batchlas::ops {

/// Replaces the eigensolver's `info` where the Cholesky factorisation failed.
struct ReportCholeskyFailure {
  static constexpr const char* name = "blame factor";

  AnyMatrix b;
  AnyMatrix codes;
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(b); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int32_t code = *codes.item<int32_t>(at.item);
    if (code != 0) info[at.item] = static_cast<int32_t>(b.rows) + code;
  }
};

}  // namespace batchlas::ops
