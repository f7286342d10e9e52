// The threads share each item by slabs of columns.
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/cpu_block.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class T>
void factor_item(const ops::Geqrf& call, const Slabs<T>& slabs, T* spare) {
  constexpr int64_t width = Slabs<T>::width;
  const ops::Ormqr reflectors{.v = {}, .tau = call.tau, .c = {}, .out = {}, .adjoint = true};
  const auto block = [&](int64_t k) { return ReflectorBlock<T>(reflectors, slabs[k], k, spare); };
  const auto top_of = [&](int64_t j) { return min(j * width, call.tau.rows); };
  const auto store_rows = [&](int64_t j, int64_t begin, int64_t end) {
    const AnyMatrix from = slabs[j].block(begin, 0, end - begin, slabs[j].cols);
    move({.from = from, .to = call.out.block(begin, j * width, from.rows, from.cols)});
  };
  const auto load = [&](int64_t j) { move({.from = slabs.part_of(call.a, j), .to = slabs[j]}); };
  // The square on the diagonal is stored at once, as the block overwrites it.
  const auto factor = [&](int64_t k) {
    const AnyMatrix own = rows_from(slabs[k], top_of(k));
    const AnyMatrix tau = call.tau.block(top_of(k), 0, top_of(k + 1) - top_of(k), 1);
    ops::geqrf_columns<this_isa>({.a = own, .out = own, .tau = tau}, {});
    store_rows(k, top_of(k), top_of(k + 1));
    if (k + 1 < slabs.count()) block(k).prepare();
  };
  const auto update = [&](int64_t k, int64_t j) { block(k).apply(slabs[j]); };
  const auto store = [&](int64_t j) {
    store_rows(j, 0, top_of(j));
    store_rows(j, top_of(j + 1), call.a.rows);
  };
  slabs.factorise(load, factor, update, store);
}

template <class T>
void by_slabs(const ops::Geqrf& call) {
  const int64_t extra = Slabs<T>::count_for(call.tau.rows) * ReflectorBlock<T>::room;
  Slabs<T>::for_each_item(call.a, extra, [&](int64_t item, const Slabs<T>& slabs, T* spare) {
    factor_item({call.a.active(item), call.out.active(item), call.tau.active(item)}, slabs, spare);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::geqrf_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Geqrf& call, const select::Knobs&) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { simd::BATCHLAS_ISA::by_slabs<T>(call); });
}
