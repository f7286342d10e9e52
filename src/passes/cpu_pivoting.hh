// Symmetric pivoting with an item in each lane, and the CPU's own form of the product in passes/pivoting.hh.
#pragma once

#include "passes/cpu_group.hh"
#include "passes/pivoting.hh"
#include "simd/column_blocks.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// A complex column is taken as real numbers, times each part of its weight.
template <class T>
[[gnu::noinline, gnu::flatten]] void subtract_times(SerialGroup& /*group*/, passes::Packed<T> a, int first, int end,
                                                    int cols, const T* weights, T* y) {
  using P = Pack<RealOf<T>>;
  using V = Vector<RealOf<T>>;
  constexpr int width = P::width / parts<T>;
  for_halving_blocks<8 / parts<T>>(first / width, (end + width - 1) / width, [&]<int Runs>(Constant<Runs>, int run) {
    // Few runs take several columns at once, so that the sums do not wait for each other.
    constexpr int ways = Runs * parts<T> < 4 ? 4 / (Runs * parts<T>) : 1;
    P sums[parts<T>][ways * Runs] = {};
    const auto add = [&](int way, int j) {
      BATCHLAS_STRAIGHT
      for (int r = 0; r < Runs; ++r) {
        const P entries = read<V>(&a((run + r) * width, j));
        sums[0][way * Runs + r] = sums[0][way * Runs + r] + entries * P(real(weights[j]));
        if constexpr (is_complex_v<T>) sums[1][way * Runs + r] = sums[1][way * Runs + r] + entries * P(weights[j].im);
      }
    };
    for_blocks<ways>(0, cols, [&]<int Ways>(Constant<Ways>, int j) {
      for_constants<Ways>([&]<int Way>(Constant<Way>) { add(Way, j + Way); });
    });
    BATCHLAS_STRAIGHT
    for (int r = 0; r < Runs; ++r) {
      P totals[parts<T>] = {};
      BATCHLAS_STRAIGHT
      for (int at = 0; at < ways * parts<T>; ++at)
        totals[at / ways] = totals[at / ways] + sums[at / ways][at % ways * Runs + r];
      if constexpr (is_complex_v<T>) {
        struct TimesI {
          static consteval int source(int i) { return i % 2 == 0 ? i + 1 : P::width + i - 1; }
        };
        totals[0] = totals[0] + P(shuffle<TimesI>(V(-totals[1].lanes), totals[1].lanes));
      }
      T* const to = y + (run + r) * width;
      write(to, read<V>(to) - totals[0].lanes);
    }
  });
}

/// The first largest of some sizes, for each lane. NaN is passed over.
template <class R>
struct Largest {
  R size{};
  R index{};

  BATCHLAS_INLINE void see(R other, R at) {
    index = select(other > size, at, index);
    size = max(other, size);
  }
};

/// Calls `visit(index, lanes)` once for each index, other than `skipped`, that some lanes name.
template <class R, class Visit>
BATCHLAS_INLINE void for_each_named(Pack<R> indices, int skipped, const Visit& visit) {
  static_assert(max_order <= 64);
  const auto numbers = to_integers(indices);
  uint64_t named = 0;
  for (int lane = 0; lane < indices.width; ++lane) named |= uint64_t{1} << numbers[lane];
  for (named &= ~(uint64_t{1} << skipped); named != 0; named &= named - 1) {
    const int index = __builtin_ctzll(named);
    visit(index, indices == Pack<R>(index));
  }
}

/// Exchanges rows and columns k and `pivot`, which is not before it, from column `first` on, of the matrix that the
/// lower triangle stands for.
template <class P>
[[gnu::noinline, gnu::flatten]] void exchange_symmetric(Tile<P> a, int rows, int first, int k, RealOf<P> pivot,
                                                        bool hermitian) {
  for_each_named(pivot, k, [&](int p, MaskOf<P> lanes) {
    const auto blend = [&](P& x, P& y, bool conjugates) {
      const P old = x;
      const P other = y;
      x = choose(lanes, conj_if(conjugates, other), old);
      y = choose(lanes, conj_if(conjugates, old), other);
    };
    for (int t = first; t < k; ++t) blend(a(k, t), a(p, t), false);
    blend(a(k, k), a(p, p), false);
    for (int t = k + 1; t < p; ++t) blend(a(t, k), a(p, t), hermitian);
    if constexpr (is_complex_v<P>) blend(a(p, k), a(p, k), hermitian);
    for (int t = p + 1; t < rows; ++t) blend(a(t, k), a(t, p), false);
  });
}

/// Writes `count` whole numbers of each item to packed `indices`, from `entry(k)`.
template <class Entry>
BATCHLAS_INLINE void store_indices(int32_t* indices, Group group, int count, const Entry& entry) {
  for (int k = 0; k < count; ++k) {
    const auto numbers = to_integers(entry(k));
    for (int lane = 0; lane < group.count; ++lane) indices[(group.first + lane) * count + k] = numbers[lane];
  }
}

}  // namespace batchlas::simd::BATCHLAS_ISA
