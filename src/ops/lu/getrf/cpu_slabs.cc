// An item in slabs, where exchanges move whole vectors. Each slab is factorised with vectors down its columns.
#include "ops/blas/gemm/cpu_slabs.hh"

#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/lu/getrf/call.hh"
#include "simd/column_lu.hh"
#include "simd/slabs.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Makes the exchanges of steps `begin` to `end` − 1 in a slab.
template <class T>
void exchange_rows(const Slab<T> slab, const int32_t* pivots, int64_t begin, int64_t end) {
  for (int64_t k = begin; k < end; ++k) {
    const Slab<T> other = slab.from(pivots[k]);
    slab.from(k).for_each(1, [&](auto& entries, int64_t /*row*/, int vector) {
      const auto old = entries;
      entries = other(0, vector);
      other(0, vector) = old;
    });
  }
}

/// `a` and `out` are one item's. The pivots count from 0. Returns `info`.
template <class P, class T>
int32_t factor_item(const AnyMatrix& a, const AnyMatrix& out, int32_t* pivots, const Slabs<T>& slabs, P* spare) {
  constexpr int64_t width = Slabs<T>::width;
  const int64_t steps = min(a.rows, a.cols);
  const auto end_of = [&](int64_t k) { return min((k + 1) * width, steps); };
  int32_t failure = 0;
  const auto load = [&](int64_t j) {
    if (j > 0) slabs[j].load(slabs.part_of(a, j));
  };
  const auto factor = [&](int64_t k) {
    const auto top = static_cast<int32_t>(k * width);
    const AnyMatrix given = slabs.part_of(a, k);
    const AnyMatrix own = rows_from(slabs[k].shaped_as(given), top);
    const Columns<P> panel(k == 0 ? given : own, Part::Whole, spare);
    const int info = factorise_lu(panel, pivots + top, slabs.ahead());
    panel.store(own);
    for (int64_t i = top; i < end_of(k); ++i) pivots[i] += top;
    if (failure == 0 && info != 0) failure = top + info;
  };
  const auto update = [&](int64_t k, int64_t j) {
    const int64_t top = k * width;
    const int64_t end = end_of(k);
    const auto size = static_cast<int>(end - top);
    const Slab<T> u = slabs[j].from(top);
    exchange_rows(slabs[j], pivots, top, end);
    u.solve(size, slabs[k].from(top).weights(), nullptr, slabs.ahead());
    u.from(size).add_product(a.rows - end, -1, slabs[k].from(end).weights(), u, size, Part::Whole, slabs.ahead());
  };
  const auto store = [&](int64_t j) {
    exchange_rows(slabs[j], pivots, end_of(j), steps);
    slabs[j].store(slabs.part_of(out, j));
  };
  slabs.factorise(load, factor, update, store);
  // Whatever is not finite spreads down its column, and these columns have no pivot to show it.
  for (int64_t col = steps; col < a.cols && steps > 0 && failure == 0; ++col) {
    if (!passes::is_finite(passes::get<T>(out, {steps - 1, col, 0}))) failure = static_cast<int32_t>(steps);
  }
  return failure;
}

template <class P>
void by_slabs(const ops::Getrf& call) {
  using T = ScalarOf<P>;
  const int64_t steps = min(call.a.rows, call.a.cols);
  const auto each = [&](int64_t item, const Slabs<T>& slabs, void* spare) {
    int32_t* const pivots = call.pivots + item * steps;
    const AnyMatrix a = call.a.active(item);
    const AnyMatrix out = call.out.active(item);
    const int32_t info = factor_item(a, out, pivots, slabs, static_cast<P*>(spare));
    for (int64_t k = 0; !call.from_zero && k < min(a.rows, a.cols); ++k) ++pivots[k];
    if (call.info != nullptr) call.info[item] = info;
    if (call.fill && info != 0) move({.to = out, .info = &info});
  };
  Slabs<T>::for_each_item(call.a, call.out, call.a.rows * call.a.cols * steps / 4,
                          Slabs<T>::bytes_for(call.a.rows + 2 * width_of<P>), each);
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::getrf_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Getrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { by_slabs<P>(call); });
}
