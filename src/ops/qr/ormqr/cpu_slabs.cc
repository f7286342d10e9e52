// The threads prepare the blocks of reflectors, and then each applies all of them to a slab of C.
#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/qr/ormqr/cpu_block.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class T>
void prepare(const ReflectorBlock<T>& block, const AnyMatrix& reflectors) {
  const Slab<T>& v = block.vectors();
  v.load(reflectors);
  for (int vector = 0; vector < v.vectors; ++vector) block.complete(vector);
  const int half = v.vectors / 2;
  if (half > 0) block.multiply_out(0, half * v.lanes, 0, half);
  block.multiply_out(half * v.lanes, block.count(), 0, v.vectors);
}

template <class T>
void apply_to_item(const ops::Ormqr& call, const Slabs<T>& vectors, typename Slab<T>::V* spare) {
  constexpr int64_t width = Slabs<T>::width;
  const int64_t m = call.order();
  const auto block = [&](int64_t k) { return ReflectorBlock<T>(call, vectors, k, spare); };
  vectors.for_each(0, vectors.cycles_for(m),
                   [&](int64_t k) { prepare(block(k), rows_from(vectors.part_of(call.v, k), k * width)); });
  const int64_t count = vectors.count_for(call.out.cols);
  const Loop loop{count, vectors.cycles_for(m) * vectors.count(), static_cast<std::size_t>(vectors.bytes_for(m))};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    for (int64_t step = begin; step < end; ++step) {
      // The last columns of Q take longest, so they alternate with the first.
      const int64_t j = step % 2 == 0 ? count - 1 - step / 2 : step / 2;
      const AnyMatrix out = vectors.part_of(call.out, j);
      const Slab<T> c{static_cast<typename Slab<T>::V*>(scratch), Slab<T>::vectors_for(out.cols)};
      if (call.c.given()) {
        c.load(vectors.part_of(call.c, j));
      } else {
        c.clear(m);
        for (int64_t col = 0; col < out.cols; ++col)
          passes::put(c.shaped_as(out), {j * width + col, col, 0}, make<T>(1));
      }
      // The later blocks leave these columns of the identity as they are.
      const int64_t blocks = call.c.given() ? vectors.count() : min(vectors.count(), j + 1);
      for (int64_t done = 0; done < blocks; ++done) block(call.adjoint ? done : blocks - 1 - done).apply(c);
      c.store(out);
    }
  });
}

template <class T>
void by_slabs(const ops::Ormqr& call) {
  const int64_t products = call.order() * call.v.cols * call.out.cols * (call.c.given() ? 3 : 2) / 3;
  const auto each = [&](int64_t item, const Slabs<T>& vectors, auto* spare) {
    ops::Ormqr own = call;
    own.v = call.v.active(item);
    own.tau = call.tau.active(item).block(0, 0, call.v.cols, 1);
    own.c = call.c.given() ? call.c.active(item) : call.c;
    own.out = call.out.active(item);
    apply_to_item(own, vectors, spare);
  };
  Slabs<T>::for_each_item(call.v, call.c.given() ? call.c : call.out, products,
                          Slabs<T>::count_for(call.v.cols) * ReflectorBlock<T>::room * vector_bytes, each);
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::ormqr_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Ormqr& call, const select::Knobs&) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { simd::BATCHLAS_ISA::by_slabs<T>(call); });
}
