// The checked calls of stebz and stein, and their passes.
#pragma once

#include "passes/diagonals.hh"

namespace batchlas::ops {

struct Stebz {
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix w;
  bool by_value = false;
  int64_t first = 0;
  double low = 0;
  double high = 0;
  int32_t* counts = nullptr;  ///< May be null, as may `info`.
  int32_t* info = nullptr;

  BATCHLAS_INLINE DType dtype() const { return d.dtype; }
};

struct Stein {
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix w;
  AnyMatrix z;
  int32_t* info = nullptr;  ///< May be null.

  BATCHLAS_INLINE DType dtype() const { return d.dtype; }
};

/// A thread halves the interval around one eigenvalue, by Sturm's count. All start from the same interval, so the
/// results are in order.
struct Bisect {
  static constexpr const char* name = "bisect";

  Stebz call;
  passes::Diagonals matrix;
  /// The matrix is bidiagonal. Its singular values, and their negatives, are the eigenvalues of the tridiagonal matrix
  /// that has zeros on its diagonal and d and e in turn beside it.
  bool singular = false;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(call.w, call.w.rows > 0 ? call.w.rows : 1); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const auto n = static_cast<int>(call.d.rows_of(at.item));
    const R norm = *matrix.norms.item<R>(at.item);
    const R unit = matrix.scales.unit<R>(at.item);
    const int32_t status = matrix.scales.status[at.item];
    int64_t first = call.first;
    int64_t count = gpu::min<int64_t>(call.w.rows, n - first);
    if (call.by_value) {
      const auto up_to = [&](double bound) {
        if (unit == 0) return bound >= 0 ? n : 0;
        const R limit = 2 * norm;
        return at_most(at.item, n, gpu::max(-limit, gpu::min(static_cast<R>(bound) / unit, limit)));
      };
      first = up_to(call.low);
      count = up_to(call.high) - first;
    }
    if (at.row == 0 && call.counts != nullptr)
      call.counts[at.item] = status == 0 ? static_cast<int32_t>(gpu::max<int64_t>(count, 0)) : 0;
    if (at.row == 0 && call.info != nullptr) call.info[at.item] = status;
    if (at.row >= (call.d.ragged() ? n : call.w.rows)) return;

    const int64_t rank = singular ? 2 * n - 1 - at.row : first + at.row;
    R low = singular ? 0 : -norm;
    R high = norm;
    constexpr int halvings = sizeof(R) == 4 ? 26 : 55;
    for (int step = 0; step < halvings && at.row < count; ++step) {
      const R middle = (low + high) / 2;
      (about_at_most(at.item, n, middle) > rank ? high : low) = middle;
    }
    passes::put(call.w, at, at.row < count ? high * unit + 0 : gpu::Constants<R>::nan);
  }

 private:
  /// How many eigenvalues are not above x.
  template <class R>
  BATCHLAS_DEVICE int at_most(int64_t item, int n, R x) const {
    const R* const d = matrix.d.item<R>(item);
    const R* const e = matrix.e.item<R>(item);
    const R least = device::negligible_square<R>();
    int count = 0;
    R fill = 0;
    const auto eliminate = [&](R diagonal, R beside) {
      R pivot = (diagonal - x) - fill;
      count += pivot < least ? 1 : 0;
      pivot = gpu::abs(pivot) < least ? -least : pivot;
      fill = beside * beside * gpu::reciprocal(pivot);
    };
    BATCHLAS_UNROLL_BY(4)
    for (int i = 0; i < n; ++i) {
      if (singular) eliminate(0, d[i]);
      eliminate(singular ? 0 : d[i], e[i]);
    }
    return count;
  }

  /// The same but for rounding, from the leading minors, which need no division. As no square beside the diagonal is
  /// taken as less than (ε / 4)², a double holds eight steps of them; a float does not.
  BATCHLAS_DEVICE int about_at_most(int64_t item, int n, float x) const { return at_most(item, n, x); }
  BATCHLAS_DEVICE int about_at_most(int64_t item, int n, double x) const {
    const double* const d = matrix.d.item<double>(item);
    const double* const e = matrix.e.item<double>(item);
    double older = 0;
    double minor = 1;
    double square = 0;
    int count = 0;
    const auto extend = [&](double diagonal, double beside) {
      const double next = (diagonal - x) * minor - square * older;
      count += static_cast<int>((gpu::bit_cast<uint64_t>(next) ^ gpu::bit_cast<uint64_t>(minor)) >> 63);
      older = minor;
      minor = next;
      square = beside * beside + 0x1p-108;
    };
    const auto walk = [&](int rows, const auto& row) {
      int i = 0;
      for (; i + rows <= n; i += rows) {
        BATCHLAS_UNROLL
        for (int k = 0; k < rows; ++k) row(i + k);
        const double factor = gpu::reciprocal(gpu::abs(minor) + gpu::abs(older));
        older *= factor;
        minor *= factor;
      }
      for (; i < n; ++i) row(i);
    };
    if (singular) {
      walk(4, [&](int i) {
        extend(0, d[i]);
        extend(0, e[i]);
      });
    } else {
      walk(8, [&](int i) { extend(d[i], e[i]); });
    }
    return count;
  }
};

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
struct CountStrays {
  static constexpr const char* name = "count strays";

  passes::Diagonals matrix;
  AnyMatrix w;
  AnyMatrix quotients;
  int32_t* strays;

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
    strays[at.item] = count;
  }
};

}  // namespace batchlas::ops
