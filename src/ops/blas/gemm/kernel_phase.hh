#pragma once

#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {

/// alpha / conj(alpha), by which a Hermitian update's first term differs from its second.
inline Coefficient squared_phase(Coefficient alpha) {
  const double size = __builtin_hypot(alpha.real, alpha.imag);
  if (!(size > 0)) return {};
  const double cosine = alpha.real / size;
  const double sine = alpha.imag / size;
  return {(cosine - sine) * (cosine + sine), 2 * cosine * sine};
}

}  // namespace batchlas::ops
