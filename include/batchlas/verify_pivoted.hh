// The checks of verify.hh for indefinite and rank-revealing factorisations, and for updates of a Cholesky factor.
#pragma once

#include "batchlas/verify.hh"

namespace batchlas::verify {

struct LdlOptions {
  Uplo uplo = Uplo::Lower;
  bool hermitian = true;  ///< False for the results of `sytrf`.
  bool bounded = true;
  int64_t sample = 0;
};

/// For the results of `hetrf`: ‖A − L D Lᴴ‖ over n ε ‖A‖. Infinite if the pivots are impossible, or if L shows that
/// they were not `bounded`.
Ratios ldl(const AnyMatrix& a, const AnyMatrix& factors, Span<const int32_t> pivots, const LdlOptions& options = {});

/// As `solve`, for the A that such factors stand for, with the product of their norms for ‖A‖.
Ratios ldl_solve(const AnyMatrix& factors, Span<const int32_t> pivots, const AnyMatrix& b, const AnyMatrix& x,
                 const LdlOptions& options = {});

/// As `solve`, for a symmetric A that is read from its `uplo` triangle.
Ratios symmetric_solve(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo = Uplo::Lower);

/// For the results of `geqp3`, with a permutation that counts from 1: as `qr`, or by how much a step passed over a
/// longer column, over n ε times the whole of that one. Downdating may miss 2⁻⁷ of a norm in float, and 2⁻²⁰ in double.
Ratios pivoted_qr(const AnyMatrix& a, const AnyMatrix& factors, const AnyMatrix& tau, Span<const int32_t> permutation,
                  int64_t sample = 0);

struct PivotedCholeskyOptions {
  Uplo uplo = Uplo::Lower;
  double tolerance = -1;  ///< As for `pstrf`.
  bool permuted = false;  ///< Whether `pstrf` had `permute`.
  int64_t sample = 0;
};

/// For the results of `pstrf`, with a permutation that counts from 1. The worst, over n ε ‖A‖, of Pᵀ A P − L Lᴴ in the
/// columns that were taken, of how far a pivot was from the largest, and of how far the rank is from meeting the
/// tolerance. Pivots within a factor of 1 + 2⁻⁴¹ count as equal. Infinite unless the factor is 0 beyond the rank.
Ratios pivoted_cholesky(const AnyMatrix& a, const AnyMatrix& factor, Span<const int32_t> permutation,
                        Span<const int32_t> ranks, const PivotedCholeskyOptions& options = {});

/// For the `result` M of `cholesky_update` on L: ‖L Lᴴ ± V Vᴴ − M Mᴴ‖ over (n + k) ε (‖L Lᴴ‖ + ‖V Vᴴ‖).
Ratios updated_cholesky(const AnyMatrix& factor, const AnyMatrix& v, const AnyMatrix& result, Uplo uplo = Uplo::Lower,
                        bool downdate = false, int64_t sample = 0);

}  // namespace batchlas::verify
