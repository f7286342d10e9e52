// The passes that prepare a dense or sparse Hermitian matrix for the solvers of partial spectra.
#pragma once

#include "batchlas/device/norms.hh"
#include "ops/spmm/call.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// As `Normalise`, for the values of a sparse matrix.
struct NormaliseSparse {
  static constexpr const char* name = "normalise sparse";
  static constexpr bool real_only = false;

  AnyCsr from;
  AnyMatrix to;
  passes::Scales scales;

  BATCHLAS_INLINE passes::CrewNeeds needs() const { return passes::needs_of_copy(to); }

  template <class T, class Crew>
  BATCHLAS_DEVICE void run(Crew& crew, int64_t item) const {
    const SparseItem<T> a(from, item);
    const int32_t count = a.offsets[from.rows];
    device::Magnitude<gpu::RealOf<T>> size;
    for (int64_t k = crew.lane(); k < count; k += crew.size()) size.see(a.value(static_cast<int32_t>(k)));
    const auto factor = scales.record(crew, item, passes::largest_seen(crew, size));
    for (int64_t k = crew.lane(); k < count; k += crew.size())
      to.item<T>(item)[k] = factor == 0 ? T{} : a.value(static_cast<int32_t>(k)) * factor;
  }
};

/// Gershgorin's bounds of a scaled item's spectrum. The larger in size is the 1-norm.
template <class R>
struct Bounds {
  R low;
  R high;

  BATCHLAS_DEVICE R norm() const { return gpu::max(gpu::max(-low, high), R(1)); }
};

/// Lists the diagonal of `sign` times the matrix, and its bounds.
struct Survey {
  static constexpr const char* name = "survey";
  static constexpr bool real_only = false;

  AnyOperator a;
  int sign;
  AnyMatrix diagonal;
  AnyMatrix bounds;

  BATCHLAS_INLINE passes::CrewNeeds needs() const { return passes::needs_of_copy(a.entries()); }

  template <class T, class Crew>
  BATCHLAS_DEVICE void run(Crew& crew, int64_t item) const {
    using R = gpu::RealOf<T>;
    const SparseItem<T> sparse(a.sparse, item);
    R lowest = gpu::Constants<R>::infinity;
    R highest = -lowest;
    for (int64_t row = crew.lane(); row < a.order(); row += crew.size()) {
      R centre = 0;
      R radius = 0;
      const auto see = [&](int64_t col, T value) {
        col == row ? centre += static_cast<R>(sign) * gpu::real(value) : radius += device::modulus(value);
      };
      for (int64_t col = 0; col < a.dense.cols; ++col) see(col, passes::get<T>(a.dense, {row, col, item}));
      if (a.sparse.given()) {
        for (int32_t k = sparse.offsets[row]; k < sparse.offsets[row + 1]; ++k) see(sparse.columns[k], sparse.value(k));
      }
      diagonal.item<R>(item)[row] = centre;
      lowest = gpu::min(lowest, centre - radius);
      highest = gpu::max(highest, centre + radius);
    }
    const Bounds<R> found{-crew.max(-lowest), crew.max(highest)};
    if (crew.lane() == 0) static_cast<Bounds<R>*>(bounds.data)[item] = found;
  }
};

/// Adds each row of a sparse matrix to a dense one.
struct Densify {
  static constexpr const char* name = "densify";

  AnyCsr from;
  AnyMatrix to;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(to, to.rows); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const SparseItem<T> a(from, at.item);
    for (int32_t k = a.offsets[at.row]; k < a.offsets[at.row + 1]; ++k) {
      at.col = a.columns[k];
      passes::put(to, at, passes::get<T>(to, at) + a.value(k));
    }
  }
};

/// Entries of a size up to 1 that are the same in every item.
struct FillRandomly {
  static constexpr const char* name = "fill randomly";

  AnyMatrix x;

  BATCHLAS_INLINE AnyMatrix extent() const { return x; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    for (const int64_t end = gpu::min(x.cols, at.col + passes::strip); at.col < end; ++at.col)
      passes::put(x, at, gpu::make<T>(passes::noise<gpu::RealOf<T>>(at.row, at.col)));
  }
};

}  // namespace batchlas::ops
