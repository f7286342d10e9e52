// A singular vector in the registers of a column of threads. It is built from the records of the merges, and multiplied
// by the reflectors. Both steps read only what all the columns read, so shared memory broadcasts it.
#pragma once

#include "batchlas/gpu/wide_store.hh"
#include "ops/svd/gesvd/kernel_merges.hh"

namespace batchlas::ops {

/// Reflector `head` of a side has its 1 in row `head`. Its later entries are `scale` times the stored ones.
template <class T>
struct StoredReflector {
  T tau;
  T scale;
};

/// The largest component of a vector, and its row.
template <class T>
struct VectorPeak {
  T value{};
  int row = 0;
};

/// The shared memory of `ColumnVector`, for `quads` in each of 2^`bits` threads.
template <class T>
struct VectorRoom {
  static constexpr int staged = 8;  ///< Reflectors.

  int quads;
  int bits;

  /// Those of the first half in the last merge that a thread can hold. That merge is never stored.
  BATCHLAS_INLINE constexpr int first_quads() const { return quads > 8 ? 8 : 4; }
  BATCHLAS_INLINE int stage_ld() const { return (4 * quads << bits) + device::Chunk<T>::size; }
  /// Of the vectors of the halves, for an order up to `n`.
  BATCHLAS_INLINE int halves_ld(int n) const {
    int rows = device::quad;
    while (rows < n && rows < (4 * first_quads() << bits)) rows *= 2;
    return device::local_ld<gpu::RealOf<T>>(rows);
  }
  int bytes(int n) const {
    const int halves = (halves_ld(n) + 2) * n * int{sizeof(gpu::RealOf<T>)};
    const int stage = staged * stage_ld() * int{sizeof(T)};
    return device::round_up(halves > stage ? halves : stage, 16);
  }
};

/// The parts of a column take turns to hold four rows each, and have 8, 12 or 16 such `Quads`. `Held` quads of a
/// reflector stay in registers between its two uses.
template <class T, class Threads, int Quads, int Held>
class ColumnVector {
 public:
  using R = gpu::RealOf<T>;

  /// `memory` is a `VectorRoom`, and all the item's threads must make each call.
  BATCHLAS_DEVICE ColumnVector(const Threads& threads, char* memory) : threads_(threads), memory_(memory) {}

  /// Becomes the left or the right vector of the place `source`. `sign` is that of the last diagonal entry.
  BATCHLAS_DEVICE void set_singular(int n, int source, bool left, R sign, MergeRecords<R> records) {
    const int place = threads_.column();
    const int bits = threads_.bits();
    const device::LocalMatrix<R> halves{reinterpret_cast<R*>(memory_), room().halves_ld(n)};
    auto* const left_poles = reinterpret_cast<Pole<R>*>(&halves(0, n));
    const bool writes = place < n && threads_.part() == 0;
    // On the left, a block's null place holds the unit vector of the row that follows the block.
    if (writes) halves(0, place) = left && place == n - 1 ? sign : 1;
    Sums sums;
    BATCHLAS_ROLLED
    for (int half = 1; half < n; half *= 2, records = records.from(n)) {
      const Pole<R> own = place < n ? records.poles[place] : Pole<R>{};
      if (left && writes)
        left_poles[place] = {own.square, own.square > 0 ? own.z * own.square * gpu::rsqrt(own.square) : 0};
      threads_.sync();
      const int count = half >> (2 + bits);
      const int wanted = count == first_quads ? source : place;
      const Combination<R> vector = combination(records, wanted, n, half, left);
      const Pole<R>* const poles = left && vector.end > wanted ? left_poles : records.poles;
      if (count == first_quads) {
        combine<first_quads, Quads - first_quads, first_quads>(sums, vector, poles, halves, half);
        BATCHLAS_UNROLL
        for (int at = 0; at < rows_per_part; ++at) entry(at) = gpu::make<T>(sums[at / 4][at % 4]);
        return;
      }
      if (first_quads > 4 && count == 4) {
        combine<4, 4, 4>(sums, vector, poles, halves, half);
      } else if (count == 2) {
        combine<2, 2, 4>(sums, vector, poles, halves, half);
      } else {
        combine<1, 1, 4>(sums, vector, poles, halves, half);
      }
      threads_.sync();
      if (place < n) store_halves(sums, halves.column(place), half);
    }
    threads_.sync();
    BATCHLAS_UNROLL
    for (int at = 0; at < rows_per_part; ++at)
      entry(at) = gpu::make<T>(at < 4 * first_quads && place < n && row_of(at) < n ? halves(row_of(at), source) : 0);
  }

  BATCHLAS_DEVICE void set_unit(int row) {
    BATCHLAS_UNROLL
    for (int at = 0; at < rows_per_part; ++at) entry(at) = gpu::make<T>(row_of(at) == row ? 1 : 0);
  }

  /// Multiplies by the first `count` reflectors of the length `rows`, which lie in the columns of `a` if they are
  /// `left` ones. A few at a time are written out with their zeros and ones.
  BATCHLAS_DEVICE void reflect(device::LocalMatrix<T> a, bool left, const StoredReflector<T>* reflectors, int count,
                               int rows) {
    const int bits = threads_.bits();
    const device::LocalMatrix<T> stage{reinterpret_cast<T*>(memory_), room().stage_ld()};
    const int end = gpu::max(((rows - 1) >> (3 + bits)) + 1, int{least_end});
    const T* const origin = left ? a.data : a.data - 1;
    const int down = left ? 1 : a.ld;
    const int across = left ? a.ld : 1;
    BATCHLAS_ROLLED
    for (int first = (count - 1) & -staged; first >= 0; first -= staged) {
      const int begin = first >> (3 + bits);
      const int number = gpu::min(count - first, int{staged});
      threads_.sync();
      BATCHLAS_UNROLL_BY(2)
      for (int at = threads_.lane(); at < (end - begin) * staged << (3 + bits); at += threads_.size()) {
        const int row = (begin << (3 + bits)) + (at >> 3);
        const int head = first + (at & 7);
        // Reading some other entry is quicker than a branch.
        const bool inside = row > head && row < rows && head < count && (left || head > 0);
        const T stored =
            origin[inside ? row * down + head * across : 1] * gpu::conj_if(!left, reflectors[inside ? head : 0].scale);
        const T value = inside ? gpu::conj_if(!left, stored) : gpu::make<T>(row == head ? 1 : 0);
        stage(row, at & 7) = value;
      }
      threads_.sync();
      const device::LocalMatrix<T> own_rows{&stage[threads_.part() * device::quad], stage.ld};
      with_constant<least_end, Quads / 2>(end, [&]<int End>(Constant<End>) {
        with_constant<0, End - 1>(begin, [&]<int Begin>(Constant<Begin>) {
          apply<2 * Begin, 2 * End>(own_rows, reflectors + first, number);
        });
      });
    }
    threads_.sync();
  }

  /// Of equal components it takes the first.
  BATCHLAS_DEVICE VectorPeak<T> peak() {
    VectorPeak<T> best;
    BATCHLAS_UNROLL
    for (int at = 0; at < rows_per_part; ++at) {
      if (device::exceeds(entry(at), best.value)) best = {entry(at), at};
    }
    best.row = row_of(best.row);
    return threads_.reduce(best, [](VectorPeak<T> a, VectorPeak<T> b) {
      return device::exceeds(a.value, b.value) || (!device::exceeds(b.value, a.value) && a.row < b.row) ? a : b;
    });
  }

  /// Multiplies by `phase`, and makes row `real_row` real.
  BATCHLAS_DEVICE void turn(T phase, int real_row, bool conjugate) {
    BATCHLAS_UNROLL
    for (int at = 0; at < rows_per_part; ++at) {
      const T value = gpu::conj_if(conjugate, entry(at) * phase) + T{};
      entry(at) = row_of(at) == real_row ? gpu::make<T>(gpu::real(value)) : value;
    }
  }

  BATCHLAS_DEVICE void keep(device::LocalMatrix<T> column, int rows) const {
    BATCHLAS_UNROLL
    for (int q = 0; q < Quads; ++q) gpu::store_wide(&column[row_of(4 * q)], entries_[q], row_of(4 * q) < rows);
  }

  /// With `in_quads`, `to` is aligned to 16 bytes and `step` is 1.
  BATCHLAS_DEVICE void store(T* to, int64_t step, int rows, bool in_quads) const {
    BATCHLAS_UNROLL
    for (int q = 0; q < Quads; ++q) {
      const int row = row_of(4 * q);
      T* const place = to + row * step;
      if (in_quads && row + 4 <= rows) {
        gpu::store_wide_global(place, entries_[q]);
      } else if (row < rows) {
        BATCHLAS_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (row + i < rows) gpu::store(place + i * step, entries_[q][i]);
        }
      }
    }
  }

 private:
  static constexpr int staged = VectorRoom<T>::staged;
  static constexpr int rows_per_part = 4 * Quads;
  static constexpr int first_quads = VectorRoom<T>{Quads, 0}.first_quads();
  /// In pairs of quads. A thread has more than 8 quads only if it needs them.
  static constexpr int least_end = Quads > 8 ? Quads / 2 - 1 : 1;

  template <int>
  struct Constant {};

  using Sums = device::Quad<R>[Quads];

  BATCHLAS_DEVICE VectorRoom<T> room() const { return {Quads, threads_.bits()}; }
  BATCHLAS_DEVICE T& entry(int at) { return entries_[at / 4][at % 4]; }
  BATCHLAS_DEVICE int row_of(int at) const { return ((at / 4 << threads_.bits()) + threads_.part()) * 4 + at % 4; }

  /// A left vector has the weights of the right one times the values of the halves, and −1 in the row between them.
  /// Tied places have equal values, so their weights are the same on both sides.
  BATCHLAS_DEVICE Combination<R> combination(const MergeRecords<R>& records, int place, int n, int half,
                                             bool left) const {
    if (place >= n) return Combination<R>::unchanged(-1);
    const Pole<R> own = records.poles[place];
    const int origin = records.origins[place];
    const R offset = records.offsets[place];
    if (origin == MergeRecords<R>::tied) {
      const bool alone = own.z == 0 || (left && own.square == 0);
      return alone ? Combination<R>::unchanged(place) : Combination<R>::of_tie(own.square, offset, place);
    }
    const int begin = place & -(2 * half);
    auto vector = Combination<R>::of_root(records.poles[origin].square, offset, gpu::min(begin + 2 * half, n));
    if (!left) return vector;
    // A root beside the null pole may be too small to scale by.
    vector.scale = vector.origin == 0 ? 1 : offset;
    vector.own = -vector.scale;
    vector.own_place = begin + half - 1;
    return vector;
  }

  /// The halves have `First` and `Second` quads, and those of the second start at number `Start` of `sums`.
  template <int First, int Second, int Start>
  BATCHLAS_DEVICE void combine(Sums& sums, const Combination<R>& vector, const Pole<R>* poles,
                               device::LocalMatrix<R> halves, int half) const {
    const int begin = threads_.column() & -(2 * half);
    const R* const own_rows = &halves[4 * threads_.part() < half ? 4 * threads_.part() : 0];
    const int step = 4 << threads_.bits();
    R square = 0;
    BATCHLAS_UNROLL
    for (int side = 0; side < 2; ++side) {
      device::Quad<R>* const sum = sums + side * Start;
      const int count = side == 0 ? First : Second;
      const auto add = [&](int k, R weight) {
        square += weight * weight;
        BATCHLAS_UNROLL
        for (int q = 0; q < count; ++q) {
          const auto entries = reinterpret_cast<const device::Quad<R>&>(own_rows[k * halves.ld + q * step]);
          BATCHLAS_UNROLL
          for (int i = 0; i < 4; ++i) sum[q][i] += weight * entries[i];
        }
      };
      BATCHLAS_UNROLL
      for (int q = 0; q < count; ++q) sum[q] = {};
      const int first = begin + side * half;
      if (vector.own_place >= first && vector.own_place < first + half) add(vector.own_place, vector.own);
      const int end = gpu::min(first + half, vector.end);
      BATCHLAS_UNROLL_BY(2)
      for (int k = first; k < end; ++k) add(k, vector.weight(poles[k]));
    }
    const R inverse = square > 0 ? gpu::rsqrt(square) : 0;
    BATCHLAS_UNROLL
    for (int at = 0; at < 4 * (First + Second); ++at)
      sums[at / 4 + (at < 4 * First ? 0 : Start - First)][at % 4] *= inverse;
  }

  BATCHLAS_DEVICE void store_halves(const Sums& sums, device::LocalMatrix<R> column, int half) const {
    const device::Quad<R>* const second = sums + 4;
    if (half < 4) {
      if (threads_.part() > 0) return;
      column.quad_at(0) = {{sums[0][0], half == 1 ? second[0][0] : sums[0][1], second[0][0], second[0][1]}};
      return;
    }
    BATCHLAS_UNROLL
    for (int q = 0; q < first_quads / 2; ++q) {
      if (row_of(4 * q) >= half) break;
      column.quad_at(row_of(4 * q)) = sums[q];
      column.quad_at(half + row_of(4 * q)) = second[q];
    }
  }

  /// Calls `use(Constant<value>{})`, for a value from `Least` to `Most`.
  template <int Least, int Most, class Use>
  BATCHLAS_DEVICE static void with_constant(int value, const Use& use) {
    if constexpr (Least < Most) {
      if (value > Least) return with_constant<Least + 1, Most>(value, use);
    }
    use(Constant<Least>{});
  }

  /// The reflectors reach only the quads from `Begin` to `End`.
  template <int Begin, int End>
  BATCHLAS_DEVICE void apply(device::LocalMatrix<T> stage, const StoredReflector<T>* reflectors, int count) {
    const int step = 4 << threads_.bits();
    BATCHLAS_ROLLED
    for (int k = count - 1; k >= 0; --k) {
      device::Quad<T> v[Quads];
      T dots[2]{};
      BATCHLAS_UNROLL
      for (int q = Begin; q < End; ++q) {
        v[q] = stage.quad_at(q * step, k);
        BATCHLAS_UNROLL
        for (int i = 0; i < 4; ++i) dots[i % 2] = gpu::add_product(dots[i % 2], gpu::conj(v[q][i]), entries_[q][i]);
      }
      const T multiple = reflectors[k].tau * threads_.sum(dots[0] + dots[1]);
      // The barrier keeps the compiler from holding what does not fit.
      if (End - Begin > Held) threads_.team().sync();
      BATCHLAS_UNROLL
      for (int q = End - 1; q >= Begin; --q) {
        if (End - q > Held) v[q] = stage.quad_at(q * step, k);
        BATCHLAS_UNROLL
        for (int i = 0; i < 4; ++i) entries_[q][i] = gpu::subtract_product(entries_[q][i], v[q][i], multiple);
      }
    }
  }

  const Threads& threads_;
  char* memory_;
  device::Quad<T> entries_[Quads];
};

}  // namespace batchlas::ops
