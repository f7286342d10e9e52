// The threads share each item by slabs of columns.
#include "ops/blas/gemm/cpu_slabs.hh"

#include "ops/lu/getrf/call.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Makes the exchanges of steps `begin` to `end` − 1 in a slab.
template <class T>
void exchange_rows(const AnyMatrix& slab, const int32_t* pivots, int64_t begin, int64_t end) {
  const int64_t reals = slab.cols * parts<T>;
  auto* const data = static_cast<RealOf<T>*>(slab.data);
  for (int64_t k = begin; k < end; ++k) {
    if (pivots[k] == k) continue;
    RealOf<T>* __restrict const one = data + k * reals;
    RealOf<T>* __restrict const other = data + pivots[k] * reals;
    for (int64_t i = 0; i < reals; ++i) {
      const RealOf<T> old = one[i];
      one[i] = other[i];
      other[i] = old;
    }
  }
}

/// `a` and `out` are one item's. The pivots count from 0. Returns `info`.
template <class T>
int32_t factor_item(const AnyMatrix& a, const AnyMatrix& out, int32_t* pivots, const Slabs<T>& slabs) {
  constexpr int64_t width = Slabs<T>::width;
  const int64_t steps = min(a.rows, a.cols);
  const auto end_of = [&](int64_t k) { return min((k + 1) * width, steps); };
  int32_t failure = 0;
  const auto load = [&](int64_t j) { move({.from = slabs.part_of(a, j), .to = slabs[j]}); };
  const auto factor = [&](int64_t k) {
    const auto top = static_cast<int32_t>(k * width);
    const AnyMatrix own = rows_from(slabs[k], top);
    int32_t info = 0;
    ops::getrf_columns<this_isa>({.a = own, .out = own, .pivots = pivots + top, .info = &info, .from_zero = true}, {});
    for (int64_t i = top; i < end_of(k); ++i) pivots[i] += top;
    if (failure == 0 && info != 0) failure = top + info;
  };
  const auto update = [&](int64_t k, int64_t j) {
    const int64_t top = k * width;
    const int64_t size = end_of(k) - top;
    const AnyMatrix u = slabs[j].block(top, 0, size, slabs[j].cols);
    const AnyMatrix rest = rows_from(slabs[j], end_of(k));
    exchange_rows<T>(slabs[j], pivots, top, end_of(k));
    solve({.a = slabs[k].block(top, 0, size, size), .b = u, .x = u, .alpha = {1}, .unit = true});
    multiply({.a = rows_from(slabs[k], end_of(k)), .b = u, .c = rest, .out = rest, .alpha = {-1}, .beta = {1}});
  };
  const auto store = [&](int64_t j) {
    exchange_rows<T>(slabs[j], pivots, end_of(j), steps);
    move({.from = slabs[j], .to = slabs.part_of(out, j)});
  };
  slabs.factorise(load, factor, update, store);
  // Whatever is not finite spreads down its column, and these columns have no pivot to show it.
  for (int64_t col = steps; col < a.cols && steps > 0 && failure == 0; ++col) {
    if (!passes::is_finite(passes::get<T>(out, {steps - 1, col, 0}))) failure = static_cast<int32_t>(steps);
  }
  return failure;
}

template <class T>
void by_slabs(const ops::Getrf& call) {
  Slabs<T>::for_each_item(call.a, 0, [&](int64_t item, const Slabs<T>& slabs, T* /*spare*/) {
    int32_t* const pivots = call.pivots + item * min(call.a.rows, call.a.cols);
    const AnyMatrix a = call.a.active(item);
    const AnyMatrix out = call.out.active(item);
    const int32_t info = factor_item(a, out, pivots, slabs);
    for (int64_t k = 0; !call.from_zero && k < min(a.rows, a.cols); ++k) ++pivots[k];
    if (call.info != nullptr) call.info[item] = info;
    if (call.fill && info != 0) move({.to = out, .info = &info});
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::getrf_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Getrf& call, const select::Knobs&) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { simd::BATCHLAS_ISA::by_slabs<T>(call); });
}
