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

template <class T, class V>
BATCHLAS_INLINE void put(T* to, V value) {
  if constexpr (std::is_same_v<V, T>) {
    gpu::store(to, value);
  } else {
    store_run(to, value);
  }
}

/// Replaces each entry or pack `v` at place i of `y` by `change(v, i)`. The packs follow each other from place
/// `aligned` on. The first and the last overlap those, and so are found before any is stored.
template <class T, class Change>
BATCHLAS_INLINE void change_each(T* y, int count, const Change& change, int aligned = 0) {
  using P = PackFor<T>;
  if (count < width_of<P>) {
    _Pragma("GCC unroll 1") for (int i = 0; i < count; ++i) gpu::store(y + i, change(gpu::load(y + i), i));
    return;
  }
  const int last = count - width_of<P>;
  const P end = change(fetch<P>(y + last), last);
  const P start = aligned > 0 ? change(fetch<P>(y), 0) : end;
  for (int i = aligned; i < last; i += width_of<P>) store_run(y + i, change(fetch<P>(y + i), i));
  if (aligned > 0) store_run(y, start);
  store_run(y + last, end);
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

namespace batchlas::ops {

using namespace simd::BATCHLAS_ISA;

template <>
struct ColumnLoops<SerialGroup> {
  template <class T>
  BATCHLAS_INLINE static void copy(SerialGroup& /*group*/, T* to, const T* from, int count) {
    change_each(to, count, [&]<class V>(V, int i) __attribute__((always_inline)) { return fetch<V>(from + i); });
  }

  template <class T>
  BATCHLAS_INLINE static void scale(SerialGroup& /*group*/, T* x, T* also, int count, RealOf<T> first, T second) {
    change_each(x, count, [&]<class V>(V old, int i) __attribute__((always_inline)) {
      const V changed = old * RealOf<V>(first) * spread<V>(second);
      put(also + i, changed);
      return changed;
    });
  }

  /// A pack holds neighbouring rows of `weights`, which has room for a last one that is partly used.
  template <class T>
  BATCHLAS_INLINE static void substitute(SerialGroup& /*group*/, passes::Packed<T> panel, passes::Packed<T> weights,
                                         int first, int end) {
    using P = PackFor<T>;
    for (int j = first; j < end; j += width_of<P>) {
      P u[band_panel];
      BATCHLAS_STRAIGHT
      for (int t = 0; t < band_panel; ++t) {
        u[t] = load_run<P>(&weights(j, t), 1, end - j);
        BATCHLAS_STRAIGHT
        for (int s = 0; s < t; ++s) u[t] = subtract_product(u[t], spread<P>(panel(t, s)), u[s]);
        store_run(&weights(j, t), u[t]);
      }
    }
  }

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
  static void update(SerialGroup& /*group*/, BandCorner<T> a, int rows, int cols, bool lower, passes::Packed<T> panel,
                     passes::Packed<T> weights, const Prepare& prepare) {
    constexpr int run = 16;
    const auto take = [&](int64_t begin, int64_t end, void* /*scratch*/) __attribute__((noinline, flatten)) {
      for (auto first = static_cast<int>(begin * run); first < min<int64_t>(end * run, cols); first += 2 * run) {
        const auto last = static_cast<int>(min<int64_t>(min<int64_t>(first + 2 * run, end * run), cols));
        prepare(first, last);
        for (int j = first; j < last; ++j) {
          const int top = lower ? j : 0;
          const passes::Packed<T> left = panel.from(top, 0);
          T own[band_panel];
          BATCHLAS_STRAIGHT
          for (int t = 0; t < band_panel; ++t) own[t] = conj_if(lower, weights(j, t));
          const auto less = [&]<class V>(V sum, int i) __attribute__((always_inline)) {
            BATCHLAS_STRAIGHT
            for (int t = 0; t < band_panel; ++t) sum = subtract_product(sum, fetch<V>(&left(i, t)), spread<V>(own[t]));
            return sum;
          };
          change_each(a.address(top, j), rows - top, less, rows - top > 32 ? -top & (width_of<PackFor<T>> - 1) : 0);
        }
      }
    };
    const simd::Loop loop{(cols + run - 1) / run, run * rows * int64_t{sizeof(T)} * parts<T> / 16, 0};
    loop.steps* loop.cycles_per_step < 1 << 15 ? take(0, loop.steps, nullptr) : for_each_range(loop, take);
  }
};

}  // namespace batchlas::ops

template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::FactorBand&);
template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::SolveBand&);
