// An item at a time, with vectors down its columns.
#include "ops/lu/getrf/call.hh"
#include "ops/lu/getrf/cpu_status.hh"
#include "simd/column_lu.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void factor(const ops::Getrf& call) {
  const int64_t steps = min(call.a.rows, call.a.cols);
  Columns<P>::for_each(
      call.a, call.out, Part::Whole, steps / 4, [&](int64_t item, const Columns<P>& a, Lookahead& ahead) {
        int32_t* const pivots = call.pivots + item * steps;
        int failure = factorise_lu(a, pivots, ahead);
        if (call.checks_range && failure == 0 && a.rows() == a.cols() && loses_entries(call.a, item, a, pivots))
          failure = out_of_range;
        for (int k = 0; !call.from_zero && k < min(a.rows(), a.cols()); ++k) ++pivots[k];
        if (call.info != nullptr) call.info[item] = failure;
        if (call.fill && failure != 0) a.fill(not_a_number<P>());
        a.store(call.out.active(item));
      });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::getrf_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Getrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { factor<P>(call); });
}
