// Test ratios for the eigenproblem of a general matrix, with the conventions of batchlas/verify.hh. Eigenvalues and
// eigenvectors are complex for every type. A `sample` other than 0 judges about that many columns or values.
#pragma once

#include "batchlas/verify.hh"

namespace batchlas::verify {

/// The error in B(i, j) = A(p[i], p[j]) scale[j] / scale[i], entry by entry. It fails unless p is a permutation,
/// counted from 1, and the scales are powers of two.
Ratios balancing(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& scale, Span<const int32_t> permutation);

/// ‖A Q − Q H‖ / (n ε ‖A‖) for H and the reflectors as `gehrd` leaves them, and the error in `q` unless that is `{}`.
Ratios hessenberg_form(const AnyMatrix& a, const AnyMatrix& reflectors, const AnyMatrix& tau, const AnyMatrix& q,
                       int64_t sample = 0);

/// The least singular value of A − λ I over n ε ‖A‖, for up to 16 of the values, and the errors in the traces of A and
/// A² that all of them give. The values of a real item must be real or in adjacent conjugate pairs.
Ratios general_eigenvalues(const AnyMatrix& a, const AnyMatrix& w, int64_t sample = 0);

/// ‖A VR − VR diag(w)‖ / (n ε ‖A‖ ‖VR‖), the same for VL, each column's distance from the norm 1, and the traces as
/// above. One of `vl` and `vr` may be `{}`; without both, this is `general_eigenvalues`.
Ratios general_eigenpairs(const AnyMatrix& a, const AnyMatrix& w, const AnyMatrix& vl, const AnyMatrix& vr,
                          int64_t sample = 0);

/// ‖A Z − Z T‖ / (n ε ‖A‖), ‖I − Zᴴ Z‖ / (n ε), and the distance of `w` from the eigenvalues of T, which must be
/// triangular or have standard real blocks. If `z` is `{}`, `w` is judged against A, and T by its Frobenius norm.
Ratios schur_form(const AnyMatrix& a, const AnyMatrix& t, const AnyMatrix& z, const AnyMatrix& w, int64_t sample = 0);

}  // namespace batchlas::verify
