// The products with Hermitian matrices that the reductions are made of.
#pragma once

#include "ops/blas/symm_hemm_trmm/call.hh"
#include "ops/blas/syrk_herk_syr2k_her2k/call.hh"

namespace batchlas::ops {

inline Form hermitian_form(DType type) { return is_complex(type) ? Form::Hermitian : Form::Symmetric; }

/// Subtracts v wᴴ + w vᴴ from the lower triangle of c.
inline Her2k subtract_pair(const AnyMatrix& v, const AnyMatrix& w, const AnyMatrix& c) {
  return {{{.a = v,
            .b = w.transposed(),
            .c = c,
            .out = c,
            .alpha = {-1},
            .beta = {1},
            .conjugate_b = is_complex(c.dtype),
            .result = hermitian_form(c.dtype),
            .twofold = true},
           {.a = v, .b = w, .c = c, .out = c, .alpha = {-1}}}};
}

/// out = a b, from the lower triangle of a.
inline Hemm hermitian_product(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& out) {
  return {{{.a = a, .b = b, .c = out, .out = out, .alpha = {1}, .beta = {}, .form = hermitian_form(a.dtype)},
           {.a = a, .b = b, .c = out, .out = out, .alpha = {1}}}};
}

}  // namespace batchlas::ops
