#pragma once

#include "ops/general/geev/kernel_crew.hh"
#include "ops/general/geev/kernel_normalise.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// Turns the eigenvectors of a balanced matrix into geev's results. A thread takes a column.
struct FinishVectors {
  static constexpr const char* name = "finish vectors";

  /// Of the item's type and active sizes. If that is real, a conjugate pair has the real and the imaginary part of its
  /// first vector in two columns.
  AnyMatrix packed;
  AnyMatrix w;  ///< Complex, and of any positive scale. Only the signs of its imaginary parts are read.
  AnyMatrix scale;
  const int32_t* permutation;  ///< Both as from gebal, or not given.
  const int32_t* info;
  bool left;
  AnyMatrix result;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(packed, packed.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(gpu::Place at) const {
    using namespace device;
    using R = RealOf<T>;
    using C = Complex<R>;
    const OneItem items{at.item, static_cast<int>(packed.rows_of(at.item))};
    const auto col = static_cast<int>(at.row);
    if (col >= items.order) return;
    if (info[at.item] != 0) {
      for (int i = 0; i < items.order; ++i) items.put(true, result, i, col, C{Constants<R>::nan, Constants<R>::nan});
      return;
    }
    const R side = is_complex_v<T> ? 0 : items.get<C>(w, col, 0).im;
    if (side < 0) return;
    const auto get = [&](int i) {
      const T entry = items.get<T>(packed, i, col);
      const R factor = scale.given() ? items.get<R>(scale, i, 0) : 1;
      return C{real(entry), side > 0 ? real(items.get<T>(packed, i, col + 1)) : imag(entry)} *
             (left ? reciprocal(factor) : factor);
    };
    normalise_vector<int>(RolledLoops{}, items.order, get, [&](int i, C component) {
      const int row = permutation == nullptr ? i : permutation[at.item * packed.rows + i] - 1;
      items.put(true, result, row, col, component);
      items.put(side > 0, result, row, col + 1, mirrored(component));
    });
  }
};

}  // namespace batchlas::ops
