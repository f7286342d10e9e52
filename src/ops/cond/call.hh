// The last passes of cond and det.
#pragma once

#include "batchlas/device/norms.hh"
#include "batchlas/gpu/elementary.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// A was divided by the power of two below its norm before it was inverted.
struct MultiplyNorms {
  static constexpr const char* name = "multiply norms";

  AnyMatrix norms;
  AnyMatrix inverse_norms;
  const int32_t* info;
  AnyMatrix conditions;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(conditions); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const R norm = passes::get<R>(norms, at);
    const R product = norm * device::UnitScale<R>(norm).factor * passes::get<R>(inverse_norms, at);
    const bool bounded = info[at.item] == 0 && passes::is_finite(product);
    passes::put(conditions, at, bounded ? product : norm + gpu::Constants<R>::infinity);
  }
};

/// Multiplies the diagonal of U, with the exponents kept apart.
struct MultiplyPivots {
  static constexpr const char* name = "multiply pivots";

  AnyMatrix factors;
  const int32_t* pivots;
  AnyMatrix dets;
  AnyMatrix logs;  ///< May be not given.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(factors); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    T product = gpu::make<T>(1);
    int64_t exponent = 0;
    const auto near_one = [&](T x) {
      const device::UnitScale<R> scale(gpu::max(gpu::abs(gpu::real(x)), gpu::abs(gpu::imag(x))));
      exponent += exponent_of(scale.inverse);
      return x * scale.factor;
    };
    for (int64_t k = 0; k < factors.rows_of(at.item); ++k) {
      const T pivot = passes::get<T>(factors, {k, k, at.item});
      product = near_one(product * near_one(pivots[at.item * factors.rows + k] == k + 1 ? pivot : -pivot));
    }
    // An infinity becomes NaN, and a zero loses its sign.
    product = product + gpu::make<T>(device::size1(product) * 0, device::size1(product) * 0);
    if (!logs.given()) {
      const auto bounded = static_cast<int>(gpu::min<int64_t>(gpu::max<int64_t>(exponent, -5000), 5000));
      return passes::put(
          dets, at, gpu::make<T>(gpu::ldexp(gpu::real(product), bounded), gpu::ldexp(gpu::imag(product), bounded)));
    }
    const R size = device::modulus(product);
    passes::put(dets, at, size == 0 ? T{} : gpu::make<T>(gpu::real(product) / size, gpu::imag(product) / size));
    passes::put(logs, at, gpu::log(size) + static_cast<R>(exponent) * R(0.693147180559945309417));
  }

 private:
  BATCHLAS_DEVICE static int exponent_of(float power) {
    return static_cast<int>(gpu::bit_cast<uint32_t>(power) >> 23) - 127;
  }
  BATCHLAS_DEVICE static int exponent_of(double power) {
    return static_cast<int>(gpu::bit_cast<uint64_t>(power) >> 52) - 1023;
  }
};

}  // namespace batchlas::ops
