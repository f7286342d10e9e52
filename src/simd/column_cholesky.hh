#pragma once

#include "simd/columns.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Overwrites the lower triangle with its Cholesky factor, and solves for any rows below it. Returns `info`.
template <class P>
int cholesky(const Columns<P>& columns, Lookahead& ahead);

}  // namespace batchlas::simd::BATCHLAS_ISA
