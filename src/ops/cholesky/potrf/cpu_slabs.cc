// An item in slabs. Each is factorised with vectors down its columns.
#include "ops/blas/gemm/cpu_slabs.hh"

#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/cholesky/potrf/call.hh"
#include "simd/column_cholesky.hh"
#include "simd/slabs.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// `a` and `out` are one item's, with the triangle below the diagonal. Returns `info`. The entries above the diagonal
/// are in lanes of their own, and affect no result.
template <class P, class T>
int32_t factor_item(const AnyMatrix& a, const AnyMatrix& out, bool fill, const Slabs<T>& slabs, P* spare) {
  using V = typename Slab<T>::V;
  constexpr int width = Slab<T>::width;
  const auto lower = [&](const AnyMatrix& x, int64_t j) { return rows_from(slabs.part_of(x, j), j * width); };
  int32_t failure = 0;
  const auto load = [&](int64_t j) {
    if (j > 0) slabs[j].from(j * width).load(lower(a, j));
  };
  const auto factor = [&](int64_t k) {
    const AnyMatrix own = slabs[k].from(k * width).shaped_as(lower(a, k));
    const Columns<P> panel(k == 0 ? lower(a, 0) : own, Part::Lower, spare);
    const int info = cholesky(panel, slabs.ahead());
    if (failure == 0 && info != 0) failure = static_cast<int32_t>(k * width + info);
    for (int j = 0; fill && j < panel.cols(); ++j) {
      for (int run = 0; run <= j / panel.width; ++run)
        panel(run, j) = choose(panel.below(run, j - 1), panel(run, j), P{});
    }
    panel.store(lower(out, k), fill ? Part::Whole : Part::Lower);
    if (k + 1 < slabs.count()) panel.store(own);
  };
  const auto update = [&](int64_t k, int64_t j) {
    const AnyMatrix shape = lower(a, j);
    const Slab<T> left = slabs[k].from(j * width);
    const Slab<T> own = slabs[j].from(j * width);
    V room[width * slab_vectors];
    const Slab<T> adjoint{room, own.vectors};
    adjoint.load(left.shaped_as(shape.block(0, 0, shape.cols, width)).transposed());
    if constexpr (is_complex_v<T>) {
      adjoint.for_each(width, [](V& x, int64_t /*row*/, int /*vector*/) { x *= repeated<V, RealOf<T>>(1, -1); });
    }
    // Half of the first rows lies above the diagonal.
    const int64_t top = min<int64_t>(width / 2, shape.rows);
    own.part(0, own.vectors_for(top)).add_product(top, -1, left.weights(), adjoint, width, Part::Whole, slabs.ahead());
    own.from(top).add_product(shape.rows - top, -1, left.from(top).weights(), adjoint, width, Part::Whole,
                              slabs.ahead());
  };
  const auto store = [&](int64_t j) {
    const AnyMatrix own = slabs.part_of(out, j);
    if (fill) move({.to = failure != 0 ? own : own.block(0, 0, j * width, own.cols), .diagonal = 0, .info = &failure});
  };
  slabs.factorise(load, factor, update, store);
  return failure;
}

template <class P>
void by_slabs(const ops::Potrf& call) {
  using T = ScalarOf<P>;
  const int64_t n = call.order();
  const auto each = [&](int64_t item, const Slabs<T>& slabs, void* spare) {
    const auto lower = [&](const AnyMatrix& x) { return as_lower(x, call.uplo).active(item); };
    const int32_t info = factor_item(lower(call.a), lower(call.out), call.fill, slabs, static_cast<P*>(spare));
    if (call.info != nullptr) call.info[item] = info;
  };
  Slabs<T>::for_each_item(call.a, call.out, n * n * n / 8, Slabs<T>::bytes_for(n + 2 * width_of<P>), each);
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::potrf_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Potrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { by_slabs<P>(call); });
}
