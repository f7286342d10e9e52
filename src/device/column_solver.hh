// A triangular solve in shared memory in which each thread has its own right-hand side, and so needs no barrier. The
// solve is left-looking, `Rows` unknowns at a time, and all threads read the same entry of the triangle at once.
#pragma once

#include "batchlas/device/detail/local.hh"

namespace batchlas::device {

/// Which triangle of a matrix in shared memory is the system's matrix.
enum class Factor : uint8_t { Lower, Upper, LowerTransposed };

/// The local matrix and the right-hand sides have room for a multiple of `Rows`.
template <class T, int Rows, Factor Part>
class ColumnSolver {
 public:
  using R = RealOf<T>;

  /// `scales` has an element for each row.
  BATCHLAS_DEVICE ColumnSolver(LocalMatrix<T> a, LocalMatrix<R> scales, int n) : a_(a), scales_(scales), n_(n) {}

  /// `lanes` threads turn the diagonal into `Divisor`s, and clear the padding. A barrier must follow.
  BATCHLAS_DEVICE void prepare(int lane, int lanes, bool unit) const {
    const int padded = round_up(n_, Rows);
    BATCHLAS_ROLLED
    for (int j = lane; j < padded; j += lanes) {
      const Divisor<T> divisor(unit || j >= n_ ? make<T>(1) : a_(j, j));
      BATCHLAS_ROLLED
      for (int i = max(n_, j + 1); backwards && i < padded; ++i) (transposed ? a_(i, j) : a_(j, i)) = T{};
      a_(j, j) = divisor.inverse;
      scales_[j] = divisor.scale;
    }
  }

  /// Overwrites `b` with the solution for alpha `b`. With `conjugate`, the matrix is conjugated. `skips_diagonal` is
  /// for a unit triangle whose diagonal storage belongs to another factor, as that of L belongs to U.
  BATCHLAS_DEVICE void solve(LocalMatrix<T> b, T alpha, bool conjugate, bool skips_diagonal = false) const {
    const int padded = round_up(n_, Rows);
    BATCHLAS_ROLLED
    for (int done = 0; done < padded; done += Rows) {
      const int first = backwards ? padded - Rows - done : done;
      Run<T, Rows> x = run_at(b, first, 0);
      BATCHLAS_UNROLL
      for (int i = 0; i < Rows; ++i) x[i] = backwards && first + i >= n_ ? T{} : conj_if(conjugate, alpha * x[i]);
      BATCHLAS_UNROLL_BY(2)
      for (int k = backwards ? first + Rows : 0; k < (backwards ? padded : first); k += quad)
        subtract(x, b, first, k, conjugate);
      solve_diagonal(x, first, skips_diagonal);
      BATCHLAS_UNROLL
      for (int i = 0; i < Rows; ++i) x[i] = conj_if(conjugate, x[i]);
      run_at(b, first, 0) = x;
    }
  }

 private:
  static constexpr bool backwards = Part != Factor::Lower;
  static constexpr bool transposed = Part == Factor::LowerTransposed;

  template <class Element>
  BATCHLAS_DEVICE static Run<Element, Rows>& run_at(LocalMatrix<Element> matrix, int row, int col) {
    return reinterpret_cast<Run<Element, Rows>&>(matrix(row, col));
  }

  /// Subtracts the contribution of the four solved unknowns from `k` on.
  BATCHLAS_DEVICE void subtract(Run<T, Rows>& x, LocalMatrix<T> b, int first, int k, bool conjugate) const {
    Quad<T> known = b.quad_at(k);
    BATCHLAS_UNROLL
    for (int j = 0; j < quad; ++j) known[j] = conj_if(conjugate, known[j]);
    BATCHLAS_UNROLL
    for (int line = 0; line < (transposed ? Rows : quad); ++line) {
      if constexpr (transposed) {
        const Quad<T> row = a_.quad_at(k, first + line);
        BATCHLAS_UNROLL
        for (int j = 0; j < quad; ++j) x[line] = subtract_product(x[line], row[j], known[j]);
      } else {
        const Run<T, Rows> column = run_at(a_, first, k + line);
        BATCHLAS_UNROLL
        for (int i = 0; i < Rows; ++i) x[i] = subtract_product(x[i], column[i], known[line]);
      }
    }
  }

  BATCHLAS_DEVICE void solve_diagonal(Run<T, Rows>& x, int first, bool skips_diagonal) const {
    const Run<R, Rows> scales = run_at(scales_, first, 0);
    BATCHLAS_UNROLL
    for (int step = 0; step < Rows; ++step) {
      const int j = backwards ? Rows - 1 - step : step;
      const Run<T, Rows> column = run_at(a_, first, first + j);
      BATCHLAS_UNROLL
      for (int i = Rows - 1; transposed && i > j; --i) x[j] = subtract_product(x[j], column[i], x[i]);
      x[j] = choose(skips_diagonal, x[j], x[j] * scales[j] * column[j]);
      BATCHLAS_UNROLL
      for (int i = backwards ? 0 : j + 1; !transposed && i < (backwards ? j : Rows); ++i)
        x[i] = subtract_product(x[i], column[i], x[j]);
    }
  }

  LocalMatrix<T> a_;
  LocalMatrix<R> scales_;
  int n_;
};

}  // namespace batchlas::device
