// Each thread takes a run of entries in the order of the result's memory, a column at a time.
#include "ops/auxiliary/elementwise/call.hh"
#include "ops/auxiliary/elementwise/kernel_arithmetic.hh"

namespace batchlas::ops {
namespace {

template <class T>
void map_run(const void* closure, int64_t first, int64_t end, void* /*scratch*/) {
  const Map call = *static_cast<const Map*>(closure);
  const MapFunction<T> function(call);
  // An operand that is not read points at this zero, with a stride of 0.
  const T zero{};
  const int64_t a_inc = call.reads_a ? call.a.inc : 0;
  const int64_t b_inc = call.reads_b ? call.b.inc : 0;
  gpu::Place place = gpu::place_in(call.out, first);
  for (int64_t count = end - first; count > 0;) {
    const int64_t length = least(count, call.out.rows - place.row);
    const int64_t diagonal = place.col - place.row;
    const int64_t begin = call.portion == Portion::Lower && diagonal > 0 ? diagonal : 0;
    int64_t stop = place.col < call.cols_of(place.item) ? least(length, call.rows_of(place.item) - place.row) : 0;
    if (call.portion == Portion::Upper) stop = least(stop, diagonal + 1);
    const T* a = call.reads_a ? gpu::address<T>(call.a, place) : &zero;
    const T* b = call.reads_b ? gpu::address<T>(call.b, place) : &zero;
    T* out = gpu::address<T>(call.out, place);
    if (!call.reads_b && a_inc == 1 && call.out.inc == 1) {
      for (int64_t i = begin; i < stop; ++i) gpu::store(out + i, function(gpu::load(a + i), zero));
    } else {
      for (int64_t i = begin; i < stop; ++i) {
        gpu::store(out + i * call.out.inc, function(gpu::load(a + i * a_inc), gpu::load(b + i * b_inc)));
      }
    }
    place = gpu::advanced(call.out, place, {length, 0, 0});
    count -= length;
  }
}

}  // namespace

template <>
void map_columns<simd::Isa::BATCHLAS_ISA>(const Map& call, const select::Knobs& /*knobs*/) {
  auto* const run = gpu::with_scalar(call.dtype(), []<class T>(T) { return &map_run<T>; });
  const Map turned = call.along_memory();
  simd::parallel_for({.steps = gpu::entries(call.out), .cycles_per_step = 1, .scratch_bytes = 0}, run, &turned);
}

}  // namespace batchlas::ops
