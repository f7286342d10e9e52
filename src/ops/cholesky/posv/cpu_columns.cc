// An item at a time, with vectors down its columns. The factor stays in the cache for the solves.
#include "ops/cholesky/posv/call.hh"
#include "simd/column_cholesky.hh"
#include "simd/column_sides.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void factor_and_solve(const ops::Posv& call) {
  const AnyMatrix lower = as_lower(call.a, call.uplo);
  const auto each = [&](int64_t item, const Columns<P>& a, Lookahead& ahead) {
    const int failure = cholesky(a, ahead);
    if (call.in_place) a.store(lower.active(item), Part::Lower);
    // Lᴴ x = y is Lᵀ conj(x) = conj(y), and an upper triangle gave the factor of conj(A).
    const auto watch = solve_each_side<P>(call.b.active(item), call.x.active(item), failure != 0, call.in_place,
                                          [&](const Columns<P>& x) {
                                            if (call.uplo == Uplo::Upper) conjugate(x);
                                            substitute<false, false>(a, false, x);
                                            conjugate(x);
                                            substitute<false, true>(a, false, x);
                                            if (call.uplo == Uplo::Lower) conjugate(x);
                                          });
    if (call.info != nullptr) call.info[item] = watch.overflowed() ? out_of_range : failure;
  };
  Columns<P>::for_each(lower, lower, Part::Lower, call.order() / 12 + 2 * call.b.cols, each);
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::posv_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Posv& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { factor_and_solve<P>(call); });
}
