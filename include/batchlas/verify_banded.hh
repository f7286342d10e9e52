// The checks of verify.hh for band and block tridiagonal matrices. Their time and memory are linear in the order.
//
// An error of a band solver does not grow with the order, so here n in a ratio is the number of diagonals, or the order
// if that is less.
#pragma once

#include "batchlas/verify.hh"

namespace batchlas::verify {

/// The last kl + ku + 1 rows of `ab` hold a band matrix A, as for `gbtrf`.
struct BandMatrix {
  AnyMatrix ab;
  int64_t kl;
  int64_t ku;
};

/// ‖A − P L U‖ / (n ε ‖A‖), or infinity if a pivot is out of range or was not the largest.
Ratios band_lu(const BandMatrix& a, const AnyMatrix& factors, Span<const int32_t> pivots);
/// ‖A − L Lᴴ‖ / (n ε ‖A‖), or infinity unless the factor's diagonal is positive.
Ratios band_cholesky(const AnyMatrix& ab, const AnyMatrix& factor, Uplo uplo);

/// These give the worst ‖b − op(A) x‖ / (n ε ‖A‖ ‖x‖) of the columns.
Ratios band_solve(const BandMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Transpose trans = Transpose::NoTrans);
Ratios hermitian_band_solve(const AnyMatrix& ab, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo);
Ratios block_tridiagonal_solve(const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& b, const AnyMatrix& x,
                               Uplo uplo);
/// The same where A is the product of the given factors.
Ratios band_lu_solve(const BandMatrix& factors, Span<const int32_t> pivots, const AnyMatrix& b, const AnyMatrix& x,
                     Transpose trans = Transpose::NoTrans);
Ratios band_cholesky_solve(const AnyMatrix& factor, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo);

}  // namespace batchlas::verify
