// Each thread takes a run of elements in the order of B's memory, and moves it a column at a time.
#include "ops/auxiliary/copy/call.hh"

namespace batchlas::ops {
namespace {

template <class From, class To>
void copy_run(const void* closure, int64_t first, int64_t end, void* /*scratch*/) {
  const Copy call = *static_cast<const Copy*>(closure);
  gpu::Place place = gpu::place_in(call.b, first);
  for (int64_t count = end - first; count > 0;) {
    const int64_t length = count < call.b.rows - place.row ? count : call.b.rows - place.row;
    const From* from = gpu::address<From>(call.a, place);
    To* to = gpu::address<To>(call.b, place);
    if (call.a.inc == 1 && call.b.inc == 1) {
      for (int64_t i = 0; i < length; ++i) call.move(to + i, gpu::load(from + i));
    } else {
      for (int64_t i = 0; i < length; ++i) call.move(to + i * call.b.inc, gpu::load(from + i * call.a.inc));
    }
    place = gpu::advanced(call.b, place, {length, 0, 0});
    count -= length;
  }
}

}  // namespace

template <>
void copy_columns<simd::Isa::BATCHLAS_ISA>(const Copy& call, const select::Knobs& /*knobs*/) {
  if (call.b.empty()) return;
  auto* const run = gpu::with_scalar(call.a.dtype, [&]<class From>(From) {
    return gpu::with_scalar(call.b.dtype, []<class To>(To) { return &copy_run<From, To>; });
  });
  const Copy turned = call.along_memory();
  simd::parallel_for({.steps = gpu::entries(call.b), .cycles_per_step = 1, .scratch_bytes = 0}, run, &turned);
}

}  // namespace batchlas::ops
