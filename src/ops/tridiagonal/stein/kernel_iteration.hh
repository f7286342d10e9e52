// The passes of inverse iteration.
#pragma once

#include "passes/diagonals.hh"

namespace batchlas::ops {

/// Sets up (T − λ − i δ) y = δ x for some columns x of the vectors, each as an item of its own. The imaginary part of
/// y then weighs the eigenvectors by δ² / ((μ − λ)² + δ²), which is about the same for all of a tight cluster.
struct ShiftSystems {
  static constexpr const char* name = "shift systems";

  passes::Diagonals matrix;
  AnyMatrix w;  ///< The eigenvalues of these columns.
  AnyMatrix x;
  AnyMatrix d;  ///< These three are complex, and of the shape of `x`.
  AnyMatrix e;
  AnyMatrix b;
  int64_t seed;  ///< If not negative, x is random instead.
  float width;   ///< δ over ε ‖T‖.

  BATCHLAS_INLINE AnyMatrix extent() const { return x; }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using C = gpu::Complex<R>;
    const R norm = *matrix.norms.item<R>(at.item);
    const R delta = width * gpu::Constants<R>::epsilon * norm;
    const R unit = matrix.scales.unit<R>(at.item);
    for (const int64_t end = gpu::min(x.cols, at.col + passes::strip); at.col < end; ++at.col) {
      const R given = unit > 0 ? passes::get<R>(w, {at.col, 0, at.item}) / unit : 0;
      const R shift = gpu::abs(given) <= 2 * norm ? given : 0;
      const R start = seed < 0 ? passes::get<R>(x, at) : passes::noise<R>(at.row, seed + at.col);
      passes::put(d, at, C{matrix.d.item<R>(at.item)[at.row] - shift, -delta});
      passes::put(e, at, C{matrix.e.item<R>(at.item)[at.row], 0});
      passes::put(b, at, C{delta * start, 0});
    }
  }
};

/// y = T x.
struct MultiplyTridiagonal {
  static constexpr const char* name = "multiply tridiagonal";

  passes::Diagonals matrix;
  AnyMatrix x;
  AnyMatrix y;

  BATCHLAS_INLINE AnyMatrix extent() const { return y; }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const R* const e = matrix.e.item<R>(at.item) + at.row;
    for (const int64_t end = gpu::min(x.cols, at.col + passes::strip); at.col < end; ++at.col) {
      const R* const entry = gpu::address<R>(x, at);
      R sum = matrix.d.item<R>(at.item)[at.row] * *entry;
      if (at.row > 0) sum += e[-1] * entry[-x.inc];
      if (at.row + 1 < x.rows) sum += *e * entry[x.inc];
      passes::put(y, at, sum);
    }
  }
};

/// Counts the given eigenvalues that are far from the Rayleigh quotients of their vectors.
struct CountBadEigenvalues {
  static constexpr const char* name = "count strays";

  passes::Diagonals matrix;
  AnyMatrix w;
  AnyMatrix quotients;
  int32_t* bad_values;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(w); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const R unit = matrix.scales.unit<R>(at.item);
    const R bound = 16 * static_cast<R>(matrix.d.rows) * gpu::Constants<R>::epsilon * *matrix.norms.item<R>(at.item);
    int32_t count = 0;
    for (; at.row < w.rows; ++at.row) {
      const R given = passes::get<R>(w, at);
      count += gpu::abs((unit > 0 ? given / unit : given) - passes::get<R>(quotients, at)) <= bound ? 0 : 1;
    }
    bad_values[at.item] = count;
  }
};

}  // namespace batchlas::ops
