// The last pass of the ops that give a Schur form or its eigenvalues.
#pragma once

#include "ops/general/geev/kernel_francis.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// `scaled` is a multiple of an entry of the Schur form `t`. Off the diagonal of a real block it may not underflow, or
/// the block would no longer be in standard form.
template <class T>
BATCHLAS_DEVICE T keeping_blocks(const AnyMatrix& t, passes::Place at, T scaled) {
  if constexpr (!gpu::is_complex_v<T>) {
    const int64_t first = gpu::min(at.row, at.col);
    if (scaled == 0 && at.row + at.col == 2 * first + 1 && passes::get<T>(t, {first + 1, first, at.item}) != 0)
      return gpu::copysign(gpu::Constants<T>::smallest * gpu::Constants<T>::epsilon, passes::get<T>(t, at));
  }
  return scaled;
}

/// Mends the scaled copy of a Schur form in that way.
struct KeepBlocks {
  static constexpr const char* name = "keep blocks";

  AnyMatrix from;
  AnyMatrix to;
  const int32_t* status;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(to, to.rows); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (at.row + 1 >= to.rows_of(at.item) || status[at.item] != 0) return;
    for (int below = 0; below < 2; ++below) {
      const passes::Place place{at.row + below, at.row + 1 - below, at.item};
      passes::put(to, place, keeping_blocks(from, place, passes::get<T>(to, place)));
    }
  }
};

/// Writes the active part of each result that is given, in its true scale, or NaN for an item that has failed.
struct WriteSchur {
  static constexpr const char* name = "write Schur form";

  AnyMatrix h;      ///< The scaled form, in scratch.
  AnyMatrix units;  ///< If not given, the results stay scaled.
  const int32_t* status;
  AnyMatrix vectors{};
  const int32_t* permutation = nullptr;  ///< The row of Z, from 1, that each row of `vectors` goes to; or null.
  AnyMatrix t{};
  AnyMatrix z{};
  AnyMatrix w{};
  int32_t* info = nullptr;
  int32_t* zeros = nullptr;  ///< Takes 0 for each item.
  bool retries = false;      ///< An empty item has had its results already.
  /// If given, the matrix before it was balanced. The eigenvalues that are outside `low` to `high`, as `gebal` counts
  /// them, come from it, because they may be too small for the unit.
  AnyMatrix original{};
  const int32_t* low = nullptr;
  const int32_t* high = nullptr;

  BATCHLAS_INLINE AnyMatrix extent() const {
    const int64_t side = h.rows > 0 ? h.rows : 1;
    return AnyMatrix::packed(nullptr, h.dtype, side, t.given() || z.given() ? side : 1, h.batch);
  }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using namespace passes;
    using R = gpu::RealOf<T>;
    const int32_t code = status[at.item];
    const int64_t n = h.rows_of(at.item);
    if (info != nullptr && at.row == 0 && at.col == 0 && (n > 0 || !retries)) info[at.item] = code;
    if (zeros != nullptr && at.row == 0 && at.col == 0) zeros[at.item] = 0;
    if (at.row >= n) return;
    const R unit = code == 0 ? Scales{units}.unit<R>(at.item) : gpu::Constants<R>::nan;
    const int64_t row = permutation != nullptr && code == 0 ? permutation[at.item * h.rows + at.row] - 1 : at.row;
    if (w.given() && at.col == 0) {
      const auto form = Packed<T>::of(h, at.item);
      auto value = device::eigenvalue(form, static_cast<int>(n), static_cast<int>(at.row)) * unit;
      if (original.given() && code == 0 && is_isolated(at)) {
        const T entry = get<T>(original, {row, row, at.item});
        value = {gpu::real(entry), gpu::imag(entry)};
      }
      put(w, at, value);
    }
    for (const int64_t end = gpu::min(at.col + strip, n); at.col < end; ++at.col) {
      if (t.given()) put(t, at, keeping_blocks(h, at, (at.row <= at.col + 1 ? get<T>(h, at) : T{}) * unit));
      if (z.given()) put(z, {row, at.col, at.item}, code == 0 ? get<T>(vectors, at) : gpu::make<T>(unit, unit));
    }
  }

 private:
  BATCHLAS_DEVICE bool is_isolated(passes::Place at) const {
    return at.row + 1 < low[at.item] || at.row + 1 > high[at.item] || low[at.item] == high[at.item];
  }
};

}  // namespace batchlas::ops
