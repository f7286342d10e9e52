// One item at a time, with vectors down its columns.
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/kernel_panels.hh"
#include "passes/cpu_group.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class T>
using PackFor = std::conditional_t<is_complex_v<T>, Complex<Pack<RealOf<T>>>, Pack<RealOf<T>>>;

template <class V, class T>
BATCHLAS_INLINE V fetch(const T* from) {
  if constexpr (std::is_same_v<V, T>) {
    return gpu::load(from);
  } else {
    return load_run<V>(from, 1, width_of<V>);
  }
}

template <class V, class T>
BATCHLAS_INLINE V spread(T value) {
  return make<V>(RealOf<V>(real(value)), RealOf<V>(imag(value)));
}

/// Replaces each entry or pack `v` at place i of `y` by `change(v, i)`. The last pack overlaps the one before it, and
/// so is found first.
template <class T, class Change>
BATCHLAS_INLINE void change_each(T* y, int count, const Change& change) {
  using P = PackFor<T>;
  if (count < width_of<P>) {
    _Pragma("GCC unroll 1") for (int i = 0; i < count; ++i) gpu::store(y + i, change(gpu::load(y + i), i));
    return;
  }
  const int last = count - width_of<P>;
  const P end = change(fetch<P>(y + last), last);
  for (int i = 0; i < last; i += width_of<P>) store_run(y + i, change(fetch<P>(y + i), i));
  store_run(y + last, end);
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

namespace batchlas::ops {

using namespace simd::BATCHLAS_ISA;

template <>
struct ColumnLoops<SerialGroup> {
  template <class T>
  BATCHLAS_INLINE static void subtract(SerialGroup& /*group*/, T* y, T a, const T* x, int64_t inc, bool conjugated,
                                       int count) {
    const auto less = [&]<class V>(V old, int i) __attribute__((always_inline)) {
      return subtract_product(old, conj_if(conjugated, fetch<V>(x + i * inc)), spread<V>(a));
    };
    if (inc == 1) return change_each(y, count, less);
    for (int i = 0; i < count; ++i) gpu::store(y + i, less(gpu::load(y + i), i));
  }

  template <class T>
  BATCHLAS_INLINE static T dot(SerialGroup& /*group*/, const T* y, const T* x, int64_t inc, bool conjugated,
                               int count) {
    using P = PackFor<T>;
    T sum{};
    int i = 0;
    if (inc == 1 && count >= 2 * width_of<P>) {
      P sums[2] = {};
      for (; i + width_of<P> <= count; i += width_of<P>)
        sums[0] = std::exchange(sums[1], add_product(sums[0], conj_if(conjugated, fetch<P>(x + i)), fetch<P>(y + i)));
      sum = sum_of_lanes(sums[0] + sums[1]);
    }
    for (; i < count; ++i) sum = add_product(sum, conj_if(conjugated, gpu::load(x + i * inc)), gpu::load(y + i));
    return sum;
  }

  /// Spare threads take some of the columns of a wide band.
  template <class T, class Prepare>
  static void update(SerialGroup& /*group*/, passes::Packed<T> a, int rows, int cols, bool lower,
                     passes::Packed<T> panel, const T* weights, const Prepare& prepare) {
    const auto take = [&](int64_t begin, int64_t end, void* /*scratch*/) __attribute__((noinline, flatten)) {
      for (auto j = static_cast<int>(begin); j < end; ++j) prepare(j);
      for (auto j = static_cast<int>(begin); j < end; ++j) {
        const int top = lower ? j : 0;
        const passes::Packed<T> left = panel.from(top, 0);
        T own[band_panel];
        BATCHLAS_STRAIGHT
        for (int t = 0; t < band_panel; ++t) own[t] = weights[j * band_panel + t];
        change_each(&a(top, j), rows - top, [&]<class V>(V sum, int i) __attribute__((always_inline)) {
          BATCHLAS_STRAIGHT
          for (int t = 0; t < band_panel; ++t) sum = subtract_product(sum, fetch<V>(&left(i, t)), spread<V>(own[t]));
          return sum;
        });
      }
    };
    const int64_t cycles = rows * int64_t{sizeof(T)} * parts<T> / 8;
    cycles* cols < 1 << 15 ? take(0, cols, nullptr) : for_each_range({cols, cycles, 0}, take);
  }
};

}  // namespace batchlas::ops

template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::FactorBand&);
template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::SolveBand&);
