// An item at a time, with vectors down its columns, which are scaled as in cpu.cc.
#include "ops/qr/geqrf/call.hh"
#include "simd/column_householder.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void by_columns(const ops::Geqrf& call) {
  Columns<P>::for_each(call.a, call.out, Part::Whole, call.tau.rows,
                       [&](int64_t item, const Columns<P>& a, Lookahead& ahead) {
                         ElementOf<P> units[ops::most_qr_columns];
                         for (int j = 0; j < a.cols(); ++j) units[j] = normalise_column(a, j);
                         for (int k = 0; k < min(a.rows(), a.cols()); ++k) {
                           gpu::store(gpu::address<ScalarOf<P>>(call.tau, {k, 0, item}), householder_step(a, k));
                           ahead.advance(1);
                         }
                         for (int j = 0; j < a.cols(); ++j) scale_triangle(a, j, units[j]);
                         a.store(call.out.active(item));
                       });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::geqrf_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Geqrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { by_columns<P>(call); });
}
