// An item at a time, with vectors down its columns. The factors stay in the cache for the solves.
#include "ops/lu/gesv/kernel_range_check.hh"
#include "ops/lu/getrf/cpu_status.hh"
#include "simd/column_lu.hh"
#include "simd/column_sides.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void solve(const Columns<P>& lu, const int32_t* pivots, Transpose trans, const Columns<P>& x) {
  if (trans == Transpose::NoTrans) {
    for (int k = 0; k < lu.rows(); ++k) x.exchange(x.place(k, 0), x.place(pivots[k], 0));
    substitute<false, false>(lu, true, x);
    return substitute<true, false>(lu, false, x);
  }
  // Aᴴ x = b is Aᵀ conj(x) = conj(b).
  if (trans == Transpose::ConjTrans) conjugate(x);
  substitute<true, true>(lu, false, x);
  substitute<false, true>(lu, true, x);
  if (trans == Transpose::ConjTrans) conjugate(x);
  for (int k = lu.rows() - 1; k >= 0; --k) x.exchange(x.place(k, 0), x.place(pivots[k], 0));
}

template <class P>
void factor_and_solve(const ops::Gesv& call) {
  const auto each = [&](int64_t item, const Columns<P>& a, Lookahead& ahead) {
    int32_t pivots[max_solved_order];
    int failure = factorise_lu(a, pivots, ahead);
    if (call.in_place && failure == 0 && loses_entries(call.a, item, a, pivots)) failure = out_of_range;
    for (int k = 0; call.pivots != nullptr && k < a.rows(); ++k) call.pivots[item * call.order() + k] = pivots[k] + 1;
    if (call.in_place) a.store(call.a.active(item));
    const auto watch = solve_each_side<P>(call.b.active(item), call.x.active(item), failure != 0, call.in_place,
                                          [&](const Columns<P>& x) { solve(a, pivots, call.trans, x); });
    if (call.info != nullptr) call.info[item] = watch.overflowed() ? out_of_range : failure;
    if (call.in_place) return;
    const ops::RangeCheck<ElementOf<P>> range_check{pivot_range(a), watch.solution};
    if (range_check.doubtful()) ops::rescue_on_cpu<Isa::BATCHLAS_ISA, ScalarOf<P>>(call, item, range_check, &a(0, 0));
  };
  Columns<P>::for_each(call.a, call.a, Part::Whole, call.order() / 4 + 2 * call.b.cols, each);
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::gesv_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Gesv& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { factor_and_solve<P>(call); });
}
