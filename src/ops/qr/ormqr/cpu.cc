// An item in each SIMD lane.
#include "ops/qr/ormqr/call.hh"
#include "simd/householder.hh"
#include "simd/triangular.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void multiply(const ops::Ormqr& call) {
  const Sides sides{call.c, call.out, false};
  const int m = static_cast<int>(call.order());
  const int count = static_cast<int>(call.v.cols);
  const int64_t cycles = m * (4 * count + call.out.cols * (8 + count));
  const int64_t packs = Tile<P>::size(m, count + 1) + sides.scratch_size<P>();
  const Lookahead ahead = Lookahead(width_of<P>, m * (count / 2 + call.out.cols)).add(call.v).add(call.c).add(call.out);
  for_each_group<P>(call.out.batch, cycles, packs, ahead, [&](Group group, P* scratch) {
    const auto v = Tile<P>::column_major(scratch, m);
    const Tile<P> taus = v.from(0, count);
    load<any_order, any_order>(call.v, group, v);
    load<any_order, any_order>(call.tau, group, taus);
    if (call.conjugate) conjugate(v, m, count);
    int first = 0;
    sides.solve<any_order>(group, MaskOf<P>{}, &v(0, count + 1), [&](Tile<P> c, int cols) {
      for (int done = 0; done < count; ++done) {
        const int k = call.adjoint ? done : count - 1 - done;
        // Reflector k leaves the first k columns of the identity as they are.
        const int spared = call.c.given() ? 0 : min(max(k - first, 0), cols);
        reflect(v.from(k, k), conj_if(call.conjugate != call.adjoint, taus(k, 0)), c.from(k, spared), m - k,
                cols - spared);
      }
      first += cols;
    });
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::ormqr_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Ormqr& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { multiply<P>(call); });
}
