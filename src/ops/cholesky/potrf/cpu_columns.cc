// An item at a time, with vectors down its columns.
#include "ops/cholesky/potrf/call.hh"
#include "simd/column_cholesky.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void factor(const ops::Potrf& call) {
  const AnyMatrix out = as_lower(call.out, call.uplo);
  Columns<P>::for_each(as_lower(call.a, call.uplo), out, Part::Lower, call.order() / 12,
                       [&](int64_t item, const Columns<P>& a, Lookahead& ahead) {
                         const int failure = cholesky(a, ahead);
                         if (call.info != nullptr) call.info[item] = failure;
                         for (int j = 0; call.fill && j < a.cols(); ++j) {
                           for (int run = 0; run <= j / a.width; ++run)
                             a(run, j) = choose(a.below(run, j - 1), a(run, j), P{});
                         }
                         if (call.fill && failure != 0) a.fill(not_a_number<P>());
                         a.store(out.active(item), call.fill ? Part::Whole : Part::Lower);
                       });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::potrf_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Potrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { factor<P>(call); });
}
