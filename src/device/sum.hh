#pragma once

#include "batchlas/gpu/real.hh"

namespace batchlas::device {

/// A compensated sum (Kahan, 1965). Equal terms, as in a matrix with one value off its diagonal, all round the same
/// way, so a plain sum's error grows with their count. The correction `lost` is accumulated apart, so the additions do
/// not wait for it.
template <class R>
struct Sum {
  R rounded{};
  R lost{};

  BATCHLAS_DEVICE void add(R term) {
    const R next = rounded + term;
    lost = lost + ((rounded - next) + term);
    rounded = next;
  }

  BATCHLAS_DEVICE R total() const { return rounded + lost; }
};

}  // namespace batchlas::device
