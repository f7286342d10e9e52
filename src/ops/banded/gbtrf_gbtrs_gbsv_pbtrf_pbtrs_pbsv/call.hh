// The checked calls of the six band ops, and the kernels that take them.
#pragma once

#include "select/scratch_kernel.hh"

namespace batchlas::ops {

/// A band matrix. In LAPACK's storage an entry's place is linear in its row and column, so `a` is an n x n view like
/// any other, of which only the band may be touched.
struct Band {
  AnyMatrix a{};
  int64_t below = 0;  ///< Both are less than n, unless that is 0.
  int64_t above = 0;

  /// The band in the last `below` + `above` + 1 rows of `ab`.
  BATCHLAS_INLINE static Band stored(const AnyMatrix& ab, int64_t below, int64_t above) {
    AnyMatrix a = ab.block(ab.rows - 1 - below, 0, ab.cols, ab.cols);
    a.ld = ab.ld - ab.inc;
    a.any_strides = true;
    const int64_t most = ab.cols > 0 ? ab.cols - 1 : 0;
    return {a, below < most ? below : most, above < most ? above : most};
  }

  BATCHLAS_INLINE int64_t diagonals() const { return below + above + 1; }
  BATCHLAS_INLINE Band transposed() const { return {a.transposed(), above, below}; }
  BATCHLAS_INLINE Band lower() const { return {a, below, 0}; }
  BATCHLAS_INLINE Band upper() const { return {a, 0, above}; }
  BATCHLAS_INLINE Band items(int64_t first, int64_t count) const { return {a.items(first, count), below, above}; }
};

/// One of the two substitutions of a solve with factors.
struct Sweep {
  Band triangle{};       ///< Without one, the sweep is left out.
  bool forward = false;  ///< The triangle is a lower one.
  /// It is the L of `gbtrf` or its transpose: its diagonal stands for ones, and each step exchanges two rows.
  bool pivoted = false;
  bool conjugated = false;

  BATCHLAS_INLINE int64_t width() const { return triangle.below + triangle.above; }
  BATCHLAS_INLINE Sweep transposed() const { return {triangle.transposed(), !forward, pivoted, conjugated}; }
};

/// A solve with factors.
struct BandSolve {
  Sweep sweeps[2];
  AnyMatrix b{};
  AnyMatrix x{};  ///< May be `b`.
  const int32_t* pivots = nullptr;
  int64_t pivot_stride = 0;
  const int32_t* failed = nullptr;  ///< The `info` of the factorisation. May be null.
  bool keeps_failed = false;        ///< A failed item's `x` is left alone. Else it is NaN.

  BATCHLAS_INLINE DType dtype() const { return x.dtype; }
  BATCHLAS_INLINE int64_t order() const { return x.rows; }
  BATCHLAS_INLINE int64_t width() const {
    return sweeps[0].width() > sweeps[1].width() ? sweeps[0].width() : sweeps[1].width();
  }
};

/// A factorisation, and perhaps a solve with it.
struct BandSystem {
  bool definite = false;  ///< `a` is the lower triangle of a Hermitian matrix, and the method is Cholesky's.
  Band a;
  Band factors{};             ///< May be `a`, with the room for U above it. Need not be given.
  int32_t* pivots = nullptr;  ///< May be null, as may `info`.
  int32_t* info = nullptr;
  AnyMatrix b{};            ///< Need not be given.
  AnyMatrix x{};            ///< May be `b`.
  bool transposed = false;  ///< The solve is with the transpose of `a`. Not if it is definite.
  bool conjugated = false;  ///< And with its conjugate.
  bool keeps_failed = false;
  /// If it is not 0, a definite `a` is block tridiagonal with blocks of this order, and zero in the rest of its band.
  int64_t block = 0;

  BATCHLAS_INLINE DType dtype() const { return a.a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.a.rows; }
  BATCHLAS_INLINE int64_t batch() const { return a.a.batch; }
  /// The diagonals of the factors above the main one.
  BATCHLAS_INLINE int64_t fill() const {
    if (definite || order() == 0) return 0;
    return a.below + a.above < order() ? a.below + a.above : order() - 1;
  }
  /// The row after the last one of column k that can be other than zero.
  BATCHLAS_INLINE int64_t end_of(int64_t k) const {
    const int64_t end = block == 0 ? k + a.below + 1 : (k / block + 2) * block;
    return end < order() ? end : order();
  }

  /// The solve, with the factors at these places.
  BATCHLAS_INLINE BandSolve solve_with(const Band& lower, const Band& upper) const {
    const Sweep first{lower, true, !definite, conjugated};
    const Sweep second{upper, false, false, conjugated != definite};
    return {{transposed ? second.transposed() : first, transposed ? first.transposed() : second},
            b,
            x,
            pivots,
            order(),
            info,
            keeps_failed};
  }
  BATCHLAS_INLINE BandSolve solve_with(const Band& both) const {
    return solve_with(both.lower(), definite ? both.transposed() : both.upper());
  }

  BATCHLAS_INLINE BandSystem items(int64_t first, int64_t count) const {
    BandSystem part = *this;
    part.a = a.items(first, count);
    part.factors = factors.items(first, count);
    part.b = b.items(first, count);
    part.x = x.items(first, count);
    if (pivots != nullptr) part.pivots += first * order();
    if (info != nullptr) part.info += first;
    return part;
  }
};

struct Gbtrf : BandSystem {};
struct Pbtrf : BandSystem {};
struct Gbsv : BandSystem {};
struct Pbsv : BandSystem {};
struct Gbtrs : BandSolve {};
struct Pbtrs : BandSolve {};

select::ScratchKernel<BandSystem> band_lu_team, band_cholesky_team;
select::GpuKernel<BandSolve> band_solve_team;

template <simd::Isa>
void band_system_lanes(const BandSystem& call, const select::Knobs& knobs);
template <simd::Isa>
void band_solve_lanes(const BandSolve& call, const select::Knobs& knobs);
template <simd::Isa>
void band_solve_columns(const BandSolve& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
