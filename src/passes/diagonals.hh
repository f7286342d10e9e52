// The scaled copy of a tridiagonal or bidiagonal matrix that the solvers work on.
#pragma once

#include "passes/spectra.hh"

namespace batchlas::passes {

/// Packed vectors of one length. Beyond an item's order, `e` is 0 and `d` is `padding` times its norm, and so above
/// every eigenvalue and singular value.
struct Diagonals {
  static constexpr float padding = 1.125F;

  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix norms;  ///< The 1-norm of the tridiagonal matrix, and at least 1.
  Scales scales;
};

/// The order of an item is the active size of its `d`. One that is not finite becomes zero.
struct NormaliseDiagonals {
  static constexpr const char* name = "normalise diagonals";
  static constexpr bool real_only = true;

  AnyMatrix d;
  AnyMatrix e;
  Diagonals to;

  BATCHLAS_INLINE GroupNeeds needs() const { return needs_of_copy(to.d); }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const int64_t n = d.rows_of(item);
    const auto beside = [&](int64_t i) { return i >= 0 && i + 1 < n ? get<R>(e, {i, 0, item}) : 0; };
    device::Magnitude<R> size;
    for (int64_t i = group.lane(); i < n; i += group.size()) {
      size.see(get<R>(d, {i, 0, item}));
      size.see(beside(i));
    }
    const R factor = to.scales.record(group, item, largest_seen(group, size));
    const auto scaled = [&](R value) { return factor == 0 ? 0 : value * factor; };
    R norm = 1;
    for (int64_t i = group.lane(); i < n; i += group.size()) {
      const R diagonal = to.d.item<R>(item)[i] = scaled(get<R>(d, {i, 0, item}));
      const R below = to.e.item<R>(item)[i] = scaled(beside(i));
      norm = gpu::max(norm, gpu::abs(scaled(beside(i - 1))) + gpu::abs(diagonal) + gpu::abs(below));
    }
    norm = group.max(norm);
    if (group.lane() == 0) *to.norms.item<R>(item) = norm;
    for (int64_t i = n + group.lane(); i < to.d.rows; i += group.size()) {
      to.d.item<R>(item)[i] = Diagonals::padding * norm;
      to.e.item<R>(item)[i] = 0;
    }
  }
};

}  // namespace batchlas::passes
