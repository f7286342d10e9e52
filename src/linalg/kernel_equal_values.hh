#pragma once

#include "ops/general/hseqr/kernel_blocks.hh"
#include "passes/pass.hh"

namespace batchlas::linalg {

/// Marks with ones the pairs of a general matrix's eigenvalues that are equal as far as one can tell. A value's error
/// is estimated from its residual, in a way that balancing does not change. That of a defective value is large, and
/// must not reach its simple neighbours. A thread takes a value.
struct FindEqualValues {
  static constexpr const char* name = "find equal values";

  AnyMatrix a;  ///< This and the next three are complex.
  AnyMatrix w;  ///< A row.
  AnyMatrix right;
  AnyMatrix left;
  AnyMatrix largest;  ///< The size of an entry of `a`.
  AnyMatrix marks;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(marks, marks.cols); }

  template <class R>
  BATCHLAS_DEVICE void run(gpu::Place at) const {
    if constexpr (!gpu::is_complex_v<R>) mark<R>(at.row, at.item);
  }

 private:
  /// Values differ if they are so many times their errors apart.
  static constexpr int margin = 8;

  template <class R>
  BATCHLAS_DEVICE void mark(int64_t j, int64_t item) const {
    using C = gpu::Complex<R>;
    const auto n = static_cast<R>(a.rows);
    const R rounding = n * gpu::Constants<R>::epsilon * passes::get<R>(largest, {0, 0, item});
    // No residual of geev's is larger than this, so most values need no estimate.
    const R bound = 32 * n * rounding / overlap<R>(j, item) + rounding;
    R own = -1;
    for (int64_t k = 0; k < a.rows; ++k) {
      const R gap = device::size1(passes::get<C>(w, {0, j, item}) - passes::get<C>(w, {0, k, item}));
      bool equal = k != j && !(gap > margin * bound);
      if (equal && gap > 0) {
        if (own < 0) own = error<R>(j, item);
        equal = gap <= margin * (own + rounding);
        const R other = equal ? error<R>(k, item) : 0;
        equal = equal && gap <= margin * gpu::min(own + other, other + rounding);
      }
      passes::put(marks, {k, j, item}, R(equal ? 1 : 0));
    }
  }

  /// |uᴴ v|, which is the reciprocal of the value's condition number.
  template <class R>
  BATCHLAS_DEVICE R overlap(int64_t j, int64_t item) const {
    using C = gpu::Complex<R>;
    C sum{};
    for (int64_t i = 0; i < a.rows; ++i)
      sum = gpu::add_product(sum, gpu::conj(passes::get<C>(left, {i, j, item})), passes::get<C>(right, {i, j, item}));
    return device::size1(sum);
  }

  template <class R>
  BATCHLAS_DEVICE R error(int64_t j, int64_t item) const {
    using C = gpu::Complex<R>;
    C residual{};
    R size = 0;
    BATCHLAS_ROLLED
    for (int64_t i = 0; i < a.rows; ++i) {
      C sum = -passes::get<C>(w, {0, j, item}) * passes::get<C>(right, {i, j, item});
      R terms = 0;
      BATCHLAS_ROLLED
      for (int64_t k = 0; k < a.rows; ++k) {
        const C term = passes::get<C>(a, {i, k, item}) * passes::get<C>(right, {k, j, item});
        sum = sum + term;
        terms += device::size1(term);
      }
      const C weight = gpu::conj(passes::get<C>(left, {i, j, item}));
      residual = gpu::add_product(residual, weight, sum);
      size += device::size1(weight) * terms;
    }
    const R found = (device::size1(residual) + gpu::Constants<R>::epsilon * size) / overlap<R>(j, item);
    return found >= 0 ? found : gpu::Constants<R>::infinity;
  }
};

}  // namespace batchlas::linalg
