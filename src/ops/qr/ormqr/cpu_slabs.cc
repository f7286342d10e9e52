// The threads prepare the blocks of reflectors, and then each applies all of them to a slab of C.
#include "ops/qr/ormqr/cpu_block.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class T>
void apply_to_item(const ops::Ormqr& call, const Slabs<T>& vectors, T* spare) {
  constexpr int64_t width = Slabs<T>::width;
  const int64_t m = call.order();
  const auto block = [&](int64_t k) { return ReflectorBlock<T>(call, vectors[k], k, spare); };
  vectors.for_each(0, vectors.cycles_for(m), [&](int64_t k) {
    move({.from = rows_from(vectors.part_of(call.v, k), k * width),
          .to = rows_from(vectors[k], k * width),
          .portion = Portion::Lower});
    block(k).prepare();
  });
  const int64_t count = vectors.count_for(call.out.cols);
  const Loop loop{count, vectors.cycles_for(m) * vectors.count(), m * width * sizeof(T)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    for (int64_t step = begin; step < end; ++step) {
      // The last columns of Q take longest, so they alternate with the first.
      const int64_t j = step % 2 == 0 ? count - 1 - step / 2 : step / 2;
      const AnyMatrix out = vectors.part_of(call.out, j);
      const AnyMatrix c = row_major(scratch, out.dtype, m, out.cols);
      if (call.c.given()) {
        move({.from = vectors.part_of(call.c, j), .to = c});
      } else {
        move({.to = c.block(0, 0, j * width, c.cols), .diagonal = 0});
        move({.to = rows_from(c, j * width)});
      }
      // The later blocks leave these columns of the identity as they are.
      const int64_t blocks = call.c.given() ? vectors.count() : min(vectors.count(), j + 1);
      for (int64_t done = 0; done < blocks; ++done) block(call.adjoint ? done : blocks - 1 - done).apply(c);
      move({.from = c, .to = out});
    }
  });
}

template <class T>
void by_slabs(const ops::Ormqr& call) {
  const int64_t extra = Slabs<T>::count_for(call.v.cols) * ReflectorBlock<T>::room;
  Slabs<T>::for_each_item(call.v, extra, [&](int64_t item, const Slabs<T>& vectors, T* spare) {
    ops::Ormqr own = call;
    own.v = call.v.active(item);
    own.tau = call.tau.active(item).block(0, 0, call.v.cols, 1);
    own.c = call.c.given() ? call.c.active(item) : call.c;
    own.out = call.out.active(item);
    apply_to_item(own, vectors, spare);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::ormqr_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Ormqr& call, const select::Knobs&) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { simd::BATCHLAS_ISA::by_slabs<T>(call); });
}
