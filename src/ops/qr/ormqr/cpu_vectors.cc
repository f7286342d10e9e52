// An item at a time, with vectors down its columns. A panel of columns goes through all the reflectors in the cache.
#include "ops/qr/ormqr/call.hh"
#include "simd/column_householder.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void multiply_item(const ops::Ormqr& call, int64_t item, int64_t panel, P* scratch, P* panel_scratch) {
  using T = ScalarOf<P>;
  const Columns<P> v(call.v.active(item), Part::Whole, scratch);
  for (int k = 0; call.conjugate && k < v.cols(); ++k) {
    for (int run = k / v.width; run < v.runs(); ++run) v(run, k) = conj(v(run, k));
  }
  for (int64_t first = 0; first < call.out.cols; first += panel) {
    const auto part = [&](const AnyMatrix& a) {
      return a.active(item).block(0, first, a.rows, min(panel, a.cols - first));
    };
    const AnyMatrix out = part(call.out);
    // The identity starts from a view that repeats one zero.
    T zero{};
    const AnyMatrix zeros{&zero, out.dtype, out.rows, out.cols, 1, 0, 0, 0};
    const Columns<P> c(call.c.given() ? part(call.c) : zeros, Part::Whole, panel_scratch);
    for (int j = 0; !call.c.given() && j < c.cols(); ++j) c.set(static_cast<int>(first) + j, j, make<T>(1));
    for (int done = 0; done < v.cols(); ++done) {
      const int k = call.adjoint ? done : v.cols() - 1 - done;
      const T tau = gpu::load(gpu::address<T>(call.tau, {k, 0, item}));
      // Reflector k leaves the first k columns of the identity as they are.
      const int64_t spared = call.c.given() ? 0 : min<int64_t>(max<int64_t>(k - first, 0), c.cols());
      reflect_columns(v, k, conj_if(call.conjugate != call.adjoint, tau), c, static_cast<int>(spared));
    }
    c.store(out);
  }
}

template <class P>
void multiply(const ops::Ormqr& call) {
  const int64_t runs = (call.order() + width_of<P> - 1) / width_of<P> | 1;
  const int64_t panel = min<int64_t>(call.out.cols, 16);
  const int64_t cycles = (runs + 8) * (call.v.cols + 4) * (call.out.cols + 2) * parts<P> * parts<P>;
  const Loop loop{call.out.batch, cycles, runs * (call.v.cols + panel) * sizeof(P)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    P* const packs = static_cast<P*>(scratch);
    for (int64_t item = begin; item < end; ++item) multiply_item(call, item, panel, packs, packs + runs * call.v.cols);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::ormqr_vectors<batchlas::simd::Isa::BATCHLAS_ISA>(const Ormqr& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { multiply<P>(call); });
}
