// The passes that multiply each vector by a function of its eigenvalue or singular value.
#pragma once

#include "device/exponent.hh"
#include "device/sum.hh"
#include "ops/eigen/weigh/kernel_function.hh"
#include "passes/group_pass.hh"

namespace batchlas::ops {

/// Finds each column's factor, or for the pseudoinverse its divisor, as 1 / w may overflow where the result does not.
struct FindWeights {
  static constexpr const char* name = "find weights";

  Weigh call;
  AnyMatrix weights;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(call.a); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const int64_t order = call.a.cols_of(at.item);
    device::Magnitude<R> size;
    for (at.row = 0; at.row < order; ++at.row) size.see(passes::get<R>(call.w, at));
    const int shift = call.matrix.given() ? find_again<T>(at.item, size) : 0;
    const AnyMatrix& values = shift == 0 ? call.w : weights;
    const R noise = noise_of(order, size.largest);
    int32_t count = 0;
    int32_t code = 0;
    for (at.row = 0; at.row < order; ++at.row) {
      const R w = passes::get<R>(values, at);
      const bool kept = gpu::abs(w) > call.cutoff.as<R>() * size.largest;
      const bool divides = call.function == Weigh::Function::Pseudoinverse;
      const R weight = divides ? (kept ? device::shifted(w, shift) : gpu::Constants<R>::infinity)
                               : static_cast<R>(weight_of(call.function, call.power, w, shift, noise));
      count += kept ? 1 : 0;
      code += divides || passes::is_finite(weight) ? 0 : 1;
      passes::put(weights, at, weight);
    }
    if (!size.finite()) code = -1;
    for (at.row = 0; code != 0 && at.row < order; ++at.row) passes::put(weights, at, gpu::Constants<R>::nan);
    if (call.counts != nullptr) call.counts[at.item] = code == 0 ? count : 0;
    if (call.info != nullptr) call.info[at.item] = code;
  }

 private:
  /// Eigenvalues that have overflowed, or lost digits to underflow, are the Rayleigh quotients of their vectors. It
  /// puts those of a scaled matrix in `weights` and `size`, and returns the power of two that undoes that; or else 0.
  template <class T, class R>
  BATCHLAS_DEVICE int find_again(int64_t item, device::Magnitude<R>& size) const {
    using namespace device;
    const int shift = shift_for(size.largest);
    if (shift == 0) return 0;
    const R factor = shifted(R(1), -shift);
    const int64_t order = call.a.cols_of(item);
    size = {};
    for (int64_t k = 0; k < order; ++k) {
      Sum<R> total;
      for (int64_t j = 0; j < order; ++j) {
        const T own = passes::get<T>(call.a, {j, k, item});
        T sum = own * (real(passes::get<T>(call.matrix, {j, j, item})) * factor);
        for (int64_t i = j + 1; i < order; ++i) {
          const T entry =
              call.upper ? passes::get<T>(call.matrix, {j, i, item}) : conj(passes::get<T>(call.matrix, {i, j, item}));
          sum = add_product(sum, entry * (2 * factor), passes::get<T>(call.a, {i, k, item}));
        }
        total.add(real(conj(own) * sum));
      }
      size.see(total.total());
      passes::put(weights, {k, 0, item}, total.total());
    }
    return shift;
  }
};

struct ApplyWeights {
  static constexpr const char* name = "apply weights";

  Weigh call;
  AnyMatrix weights;

  BATCHLAS_INLINE AnyMatrix extent() const { return call.out; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const bool divides = call.function == Weigh::Function::Pseudoinverse;
    if (at.row >= call.out.rows_of(at.item)) return;
    for (const int64_t end = gpu::min(call.out.cols_of(at.item), at.col + passes::strip); at.col < end; ++at.col) {
      const auto weight = passes::get<gpu::RealOf<T>>(weights, {at.col, 0, at.item});
      const T x = passes::get<T>(call.a, at);
      passes::put(call.out, at, divides ? device::quotient(x, weight) : x * weight);
    }
  }
};

}  // namespace batchlas::ops
