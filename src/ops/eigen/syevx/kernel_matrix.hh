// The passes that prepare a dense or sparse Hermitian matrix for the solvers of partial spectra.
#pragma once

#include "device/norms.hh"
#include "ops/sparse/spmm/kernel_entries.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// As `Normalise`, for the values of a sparse matrix.
struct NormaliseSparse {
  static constexpr const char* name = "normalise sparse";
  static constexpr bool real_only = false;

  AnyCsr from;
  AnyMatrix to;
  passes::Scales scales;

  BATCHLAS_INLINE passes::GroupNeeds needs() const { return passes::needs_of_copy(to); }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const SparseItem<T> a(from, item);
    const int32_t count = a.offsets[from.rows];
    device::Magnitude<gpu::RealOf<T>> size;
    for (int64_t k = group.lane(); k < count; k += group.size()) size.see(a.value(static_cast<int32_t>(k)));
    const auto factor = scales.record(group, item, passes::largest_seen(group, size));
    for (int64_t k = group.lane(); k < count; k += group.size())
      to.item<T>(item)[k] = factor == 0 ? T{} : a.value(static_cast<int32_t>(k)) * factor;
  }
};

/// The `info` of a sparse item that is not Hermitian.
inline constexpr int32_t not_hermitian = -4;

/// Gershgorin's disc of a row.
template <class R>
struct Disc {
  R centre;
  R radius;

  BATCHLAS_DEVICE R size() const { return gpu::abs(centre) + radius; }
};

/// Gershgorin's bounds of a scaled item's spectrum. The larger in size is the 1-norm.
template <class R>
struct Bounds {
  R low;
  R high;
  R least;  ///< The size of the smallest row that is not zero.
  R sign;   ///< -1 while the copy is of −A.

  BATCHLAS_DEVICE R norm() const { return gpu::max(gpu::max(-low, high), R(1)); }
};

/// Whether rounding at the size of an item's largest row would take a good part of the digits of its smallest.
template <class R>
BATCHLAS_DEVICE bool is_graded(const Bounds<R>& bounds) {
  return bounds.least < bounds.norm() * (sizeof(R) == 4 ? R(0x1p-10) : R(0x1p-17));
}

/// The arrays of `FindGershgorinDiscs`.
struct GershgorinDiscs {
  AnyMatrix discs;
  AnyMatrix bounds;

  template <class R>
  BATCHLAS_DEVICE Disc<R>* discs_of(int64_t item) const {
    return reinterpret_cast<Disc<R>*>(discs.item<R>(item));
  }
  template <class R>
  BATCHLAS_DEVICE Bounds<R>& bounds_of(int64_t item) const {
    return *reinterpret_cast<Bounds<R>*>(bounds.item<R>(item));
  }
};

/// Lists the discs and the bounds of each item, and marks a sparse one that is not Hermitian.
struct FindGershgorinDiscs {
  static constexpr const char* name = "survey";
  static constexpr bool real_only = false;

  AnyOperator a;
  GershgorinDiscs gershgorin;
  int32_t* status;

  BATCHLAS_INLINE passes::GroupNeeds needs() const { return passes::needs_of_copy(a.entries()); }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const SparseItem<T> sparse(a.sparse, item);
    Disc<R>* const discs = gershgorin.discs_of<R>(item);
    R lowest = gpu::Constants<R>::infinity;
    R highest = -lowest;
    R least = 1;
    for (int64_t row = group.lane(); row < a.order(); row += group.size()) {
      Disc<R> disc{0, 0};
      const auto see = [&](int64_t col, T value) {
        col == row ? disc.centre += gpu::real(value) : disc.radius += device::modulus(value);
      };
      for (int64_t col = 0; col < a.dense.cols; ++col) see(col, passes::get<T>(a.dense, {row, col, item}));
      if (a.sparse.given()) {
        for (int32_t k = sparse.offsets[row]; k < sparse.offsets[row + 1]; ++k) see(sparse.columns[k], sparse.value(k));
      }
      discs[row] = disc;
      lowest = gpu::min(lowest, disc.centre - disc.radius);
      highest = gpu::max(highest, disc.centre + disc.radius);
      if (disc.size() > 0) least = gpu::min(least, disc.size());
    }
    // The floor keeps the reciprocals of sizes finite.
    const R floor = gpu::Constants<R>::smallest / gpu::Constants<R>::epsilon;
    const Bounds<R> found{-group.max(-lowest), group.max(highest), gpu::max(-group.max(-least), floor), 1};
    const bool hermitian = !a.sparse.given() || is_hermitian(group, sparse, discs, found.least);
    if (group.lane() != 0) return;
    gershgorin.bounds_of<R>(item) = found;
    if (!hermitian) status[item] = not_hermitian;
  }

 private:
  /// Sums the entries, each over the size of its row and column, with random weights that cancel those of its mirror
  /// image. The sum is compensated, so a Hermitian item leaves only the rounding of its terms.
  template <class T, class Group, class R>
  BATCHLAS_DEVICE bool is_hermitian(Group& group, const SparseItem<T>& sparse, const Disc<R>* discs, R least) const {
    R sum = 0;
    R lost = 0;
    for (int32_t row = group.lane(); row < a.sparse.rows; row += group.size()) {
      for (int32_t k = sparse.offsets[row]; k < sparse.offsets[row + 1]; ++k) {
        const int32_t col = sparse.columns[k];
        const auto weight = [&](int32_t first, int32_t second) {
          const R drawn = passes::noise<R>(first, second);
          return drawn + gpu::copysign(R(1), drawn);
        };
        const int32_t low = gpu::min(row, col);
        const int32_t high = gpu::max(row, col);
        const T entry = sparse.value(k);
        R term = gpu::real(entry) * (row == col ? 0 : (row < col ? weight(low, high) : -weight(low, high)));
        if constexpr (gpu::is_complex_v<T>) term += gpu::imag(entry) * weight(high, low);
        term = term / gpu::max(gpu::max(discs[row].size(), discs[col].size()), least) - lost;
        const R next = sum + term;
        lost = (next - sum) - term;
        sum = next;
      }
    }
    const R count = static_cast<R>(sparse.offsets[a.sparse.rows]);
    return gpu::abs(group.sum(sum)) <= 32 * gpu::Constants<R>::epsilon * device::root_of(count);
  }
};

/// Negates the items of a scaled copy that need it, so that a given end of their spectra is the lower one.
struct OrientSpectrum {
  static constexpr const char* name = "turn";
  static constexpr bool real_only = false;
  enum class End : uint8_t { Smallest, Largest, Farthest, Other };

  AnyOperator a;
  GershgorinDiscs gershgorin;
  End end;

  BATCHLAS_INLINE passes::GroupNeeds needs() const { return passes::needs_of_copy(a.entries()); }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const Bounds<R> old = gershgorin.bounds_of<R>(item);
    group.sync();
    const bool turned = old.sign < 0;
    if (end == End::Farthest ? old.high < -old.low : end != End::Other && turned == (end == End::Largest)) return;
    const AnyMatrix& entries = a.entries();
    const int64_t rows = a.sparse.given() ? a.sparse.row_offsets.item<int32_t>(item)[a.order()] : entries.rows;
    for (int64_t col = 0; col < entries.cols; ++col) {
      for (int64_t row = group.lane(); row < rows; row += group.size())
        passes::put(entries, {row, col, item}, passes::get<T>(entries, {row, col, item}) * R(-1));
    }
    for (int64_t row = group.lane(); row < a.order(); row += group.size())
      gershgorin.discs_of<R>(item)[row].centre *= -1;
    if (group.lane() == 0) gershgorin.bounds_of<R>(item) = {-old.high, -old.low, old.least, -old.sign};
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
