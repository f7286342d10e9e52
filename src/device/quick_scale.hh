#pragma once

#include "device/exponent_bits.hh"

namespace batchlas::device {

/// The numbers of `UnitScale`. A GPU takes 25 instructions for those of a double, and 4 for the same from its bits.
template <class R>
struct QuickScale : UnitScale<R> {
  using UnitScale<R>::UnitScale;
};

template <class R>
  requires(!__is_class(R))
struct QuickScale<R> {
  R inverse;
  R factor;

  BATCHLAS_DEVICE explicit QuickScale(R size) {
    const uint32_t least = exponent_bits(Constants<R>::smallest);
    const uint32_t bits = min(max(exponent_bits(size), least), exponent_bits(1 / Constants<R>::smallest));
    inverse = from_exponent_bits<R>(bits);
    factor = from_exponent_bits<R>(2 * exponent_bits(R(1)) - bits);
  }
};

}  // namespace batchlas::device
