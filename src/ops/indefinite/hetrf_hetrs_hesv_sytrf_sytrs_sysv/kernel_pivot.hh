// The choice of a pivot of order 1 or 2, and its inverse, for one item or for one in each lane of a pack. The bounded
// search is that of Ashcraft, Grimes and Lewis (1998), and the partial one that of Bunch and Kaufman (1977).
#pragma once

#include "batchlas/device/detail/scaling.hh"

namespace batchlas::ops::ldl {

using namespace device;
using gpu::select;

template <class R>
using Truth = decltype(R{} < R{});

/// The imaginary part of a Hermitian diagonal is never used.
template <class T>
BATCHLAS_DEVICE T on_diagonal(T entry, bool hermitian) {
  return make<T>(real(entry), hermitian ? RealOf<T>{} : imag(entry));
}

/// Walks from column to column of the trailing matrix, each time to the row of the largest entry off the diagonal.
/// Sizes grow strictly along the way, so it ends, and NaN ends it at once.
template <class R, class Index>
class PivotWalk {
 public:
  Index first;   ///< The row that is to come first.
  Index second;  ///< The column to look at next. In the end, the other row of a pair, or else `first`.
  Truth<R> searching;

  /// From the size of the diagonal entry of column k, and the size and the row of its largest other entry.
  BATCHLAS_DEVICE PivotWalk(Index k, R diagonal, R largest, Index row)
      : first(k), searching(diagonal < alpha() * largest), diagonal_(diagonal), largest_(largest) {
    second = select(searching, row, k);
  }

  BATCHLAS_DEVICE Truth<R> pair() const { return !(first == second); }

  /// Takes the same of column `second`. Returns whether that column has become `first`.
  BATCHLAS_DEVICE Truth<R> see(bool bounded, R diagonal, R largest, Index row) {
    Truth<R> open = searching;
    Truth<R> closes = searching;
    if (bounded) {
      closes = (row == first) | !(largest > largest_);
    } else {
      const R least = alpha() * largest_ * Divisor<R>(max(largest, largest_)).divide(largest_);
      open = open & !((diagonal_ > R(0)) & (diagonal_ >= least));
      second = select(open, second, first);
    }
    const Truth<R> small = open & (diagonal < alpha() * largest);
    const Truth<R> moves = open & !(small & closes);
    searching = small & !closes;
    first = select(moves, second, first);
    second = select(searching, row, second);
    largest_ = largest;
    return moves;
  }

 private:
  /// (1 + √17) / 8, for which the bound on the growth of the entries is least.
  BATCHLAS_DEVICE static R alpha() { return R(0.6403882032022076); }

  R diagonal_;
  R largest_;
};

/// The inverse of a block of D, whose lower triangle is (a; b, c), or which is just a. It is kept as a power of two
/// times entries of moderate size. That of a block that is not `regular` is a multiple of `otherwise`.
template <class T>
class PivotInverse {
 public:
  using R = RealOf<T>;

  BATCHLAS_DEVICE PivotInverse(Truth<R> pair, T a, T b, T c, bool hermitian, R otherwise) : pair_(pair) {
    a = on_diagonal(a, hermitian);
    scale_ = UnitScale<R>(size1(choose(pair, b, a))).factor;
    a = a * scale_;
    b = choose(pair, b * scale_, T{});
    c = choose(pair, on_diagonal(c, hermitian) * scale_, make<T>(R(1)));
    determinant_ = on_diagonal(subtract_product(a * c, b, conj_if(hermitian, b)), hermitian);
    T inverse;
    if constexpr (is_complex_v<T>) {
      inverse = conj(determinant_) * reciprocal(norm(determinant_));
    } else {
      inverse = reciprocal(determinant_);
    }
    inverse = choose(regular(), inverse, make<T>(otherwise));
    first_ = c * inverse;
    last_ = a * inverse;
    below_ = -b * inverse;
    above_ = conj_if(hermitian, below_);
  }

  BATCHLAS_DEVICE Truth<R> regular() const {
    return (size1(determinant_) > R(0)) & (size1(determinant_) < R(Constants<R>::infinity));
  }
  /// Of a Hermitian block of order 1, this has its sign.
  BATCHLAS_DEVICE R determinant() const { return real(determinant_); }

  /// Overwrite a row or a column with its quotient. For a block of order 1, `y` may be anything, and becomes 0.
  BATCHLAS_DEVICE void divide_row(T& x, T& y) const { multiply(x, y, below_, above_); }
  BATCHLAS_DEVICE void divide_column(T& x, T& y) const { multiply(x, y, above_, below_); }

 private:
  BATCHLAS_DEVICE void multiply(T& x, T& y, T of_y, T of_x) const {
    const T u = x * scale_;
    const T v = choose(pair_, y * scale_, T{});
    x = add_product(u * first_, v, of_y);
    y = add_product(u * of_x, v, last_);
  }

  Truth<R> pair_;
  R scale_;
  T determinant_;
  T first_;
  T last_;
  T below_;
  T above_;
};

/// What the blocks of D show. A pair has one eigenvalue of each sign.
template <class Index>
struct Tally {
  Index failure{};  ///< The first row, from 1, of the first block that is 0 or not finite.
  Index positive{};
  Index negative{};

  template <class T, class Mask>
  BATCHLAS_DEVICE void see(Mask wanted, Index k, Mask pair, const PivotInverse<T>& block) {
    const RealOf<T> zero(0);
    failure = select(wanted & !block.regular() & (failure == Index(0)), k + Index(1), failure);
    positive = positive + select(wanted & (pair | (block.determinant() > zero)), Index(1), Index(0));
    negative = negative + select(wanted & (pair | (block.determinant() < zero)), Index(1), Index(0));
  }

  BATCHLAS_DEVICE Index info(Index n, bool upper) const {
    return upper ? select(failure == Index(0), failure, n + Index(1) - failure) : failure;
  }
};

}  // namespace batchlas::ops::ldl
