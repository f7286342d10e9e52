// The function of one eigenvalue.
#pragma once

#include "batchlas/gpu/rare.hh"
#include "device/exponent.hh"
#include "ops/eigen/weigh/call.hh"

namespace batchlas::ops {

/// The power of two that must be taken out of the eigenvalues of an item whose largest has overflowed, or has lost
/// digits to underflow; or else 0.
template <class R>
BATCHLAS_DEVICE int shift_for(R largest) {
  using Constants = gpu::Constants<R>;
  if (largest == Constants::infinity) return 40;
  return largest > 0 && largest < Constants::smallest / Constants::epsilon ? -80 : 0;
}

/// How far below 0 rounding may take an eigenvalue.
template <class R>
BATCHLAS_DEVICE R noise_of(int64_t order, R largest) {
  return 4 * static_cast<R>(order) * gpu::Constants<R>::epsilon * largest;
}

/// A power, the logarithm or the exponential of w times 2 to the `shift`.
BATCHLAS_DEVICE double weight_of(Weigh::Function function, double power, double w, int shift, double noise) {
  if (function == Weigh::Function::Log) return gpu::log(w) + shift * 0.693147180559945309417;
  if (function == Weigh::Function::Exp) return gpu::exp(device::shifted(w, shift));
  const bool fraction = power > 0 && power != gpu::floor(power);
  const double base = fraction && w < 0 && w >= -noise ? 0 : w;
  if (gpu::abs(power) == 0.5 && base > 0 && base < gpu::Constants<double>::infinity) {
    const device::SquareRoot<double> root(base);
    return power > 0 ? device::shifted(root.root, shift / 2) : device::shifted(root.inverse, -shift / 2);
  }
  const double scaled = gpu::pow(base, power);
  return shift == 0 || scaled == 0 ? scaled : scaled * gpu::pow(device::shifted(1.0, shift), power);
}

/// The same for an eigenvalue of an item that was divided by `unit`. `largest` is the size of the largest such value.
template <class R>
BATCHLAS_RARE R weight_of_scaled(Weigh::Function function, double power, R value, R largest, R unit, int order) {
  const int shift = shift_for(largest * unit);
  const R factor = device::shifted(unit, -shift);
  return static_cast<R>(weight_of(function, power, value * factor, shift, noise_of(order, largest * factor)));
}

}  // namespace batchlas::ops
