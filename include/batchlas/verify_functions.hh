// The part of verify.hh for functions of general matrices, and for matrix equations.
#pragma once

#include "batchlas/verify.hh"

namespace batchlas::verify {

/// ‖X − exp(A)‖ / ((n + ‖A‖) ε ‖X‖). That allows for the condition number of a normal matrix, and one that is far from
/// normal may fail it. Above order 16, an item of moderate norm is judged by its product with one vector.
Ratios exponential(const AnyMatrix& a, const AnyMatrix& x);

struct SylvesterOptions {
  Transpose transA = Transpose::NoTrans;
  Transpose transB = Transpose::NoTrans;
  int64_t sign = 1;
  bool discrete = false;     ///< The equation is op(A) X op(B) + sign X = C.
  bool schur_forms = false;  ///< Of A and B, only what `trsyl` reads is read.
};

/// The residual of op(A) X + sign X op(B) = C, over n ε times the sum of the norms of its terms' factors.
Ratios sylvester(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c, const AnyMatrix& x,
                 const SylvesterOptions& options = {});

}  // namespace batchlas::verify
