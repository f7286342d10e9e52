// A slab is a panel of an LU factorisation in the registers of a team. Lane l holds rows l, l + lanes and so on.
// Pivoting is implicit: rows never move, each records the position that the exchanges so far have given it, and the
// pivot row is broadcast by shuffles (Abdelfattah, Haidar, Tomov and Dongarra, 2018).
#pragma once

#include "batchlas/device/detail/local.hh"

namespace batchlas::device {

/// The bits of a pivot's size. They order as sizes do, with NaN above everything.
BATCHLAS_DEVICE uint32_t size_bits(float size) { return gpu::bit_cast<uint32_t>(size) & 0x7FFFFFFFU; }
BATCHLAS_DEVICE uint64_t size_bits(double size) { return gpu::bit_cast<uint64_t>(size) & 0x7FFFFFFFFFFFFFFFU; }

/// A matrix to factorise, and the record of its steps.
template <class T>
struct LuMatrix {
  LocalMatrix<T> a;
  LocalMatrix<int> pivots;   ///< LAPACK's.
  LocalMatrix<int> origins;  ///< The row of the input that became row k.
  int rows;
  int cols;
  int steps;
};

/// `lu.a` has room for `Lanes` × `Rows` rows, and for the columns before 0 that `load` is asked for.
template <class T, int Lanes, int Rows, int Width>
class LuSlab {
 public:
  BATCHLAS_DEVICE LuSlab(gpu::Team<Lanes> team, const LuMatrix<T>& lu) : team_(team), lu_(lu) {
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) positions_[r] = row(r) < lu.rows ? row(r) : absent;
  }

  /// Takes the columns from `first` on.
  BATCHLAS_DEVICE void load(int first) {
    first_ = first;
    const LocalMatrix<T> a = lu_.a.column(first);
    BATCHLAS_UNROLL
    for (int c = 0; c < Width; ++c) {
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) x_[r][c] = a(row(r), c);
    }
  }

  /// Stores each row at its original position or, if `exchanged`, at the position that pivoting has given it.
  BATCHLAS_DEVICE void store(bool exchanged) const {
    const LocalMatrix<T> a = lu_.a.column(first_);
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const int target = exchanged && positions_[r] != absent ? positions_[r] : row(r);
      BATCHLAS_UNROLL
      for (int c = 0; c < Width; ++c) a(target, c) = x_[r][c];
    }
  }

  /// Applies the steps from `first` up to `last`, whose multipliers are stored in their rows of origin.
  BATCHLAS_DEVICE void apply(int first, int last) {
    BATCHLAS_UNROLL_BY(Width > 8 ? 1 : 2)
    for (int k = first; k < last; ++k) {
      T multipliers[Rows];
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) multipliers[r] = positions_[r] > k ? lu_.a(row(r), k) : T{};
      eliminate(lu_.origins[k], multipliers, 0);
    }
  }

  /// Runs the elimination steps whose pivots are in this slab.
  BATCHLAS_DEVICE void factorise() {
    BATCHLAS_UNROLL
    for (int c = 0; c < Width; ++c) {
      const int k = first_ + c;
      if (static_cast<unsigned>(k) >= static_cast<unsigned>(lu_.steps)) continue;
      const Pivot pivot = find_pivot(k, c);
      const T inverse = pivot.inverse(fetch(pivot.origin, [&](int r) { return x_[r][c]; }));
      const int position = fetch(pivot.origin, [&](int r) { return positions_[r]; });
      exchange(k, pivot.origin, position);
      if (team_.lane() == 0) lu_.pivots[k] = position + 1;
      T multipliers[Rows];
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) {
        multipliers[r] = choose(positions_[r] > k, x_[r][c] * pivot.scale * inverse, T{});
        x_[r][c] = choose(positions_[r] > k, multipliers[r], x_[r][c]);
      }
      eliminate(pivot.origin, multipliers, c + 1);
    }
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (positions_[r] >= max(first_, 0) && positions_[r] < first_ + Width) lu_.origins[positions_[r]] = row(r);
    }
  }

 private:
  using R = RealOf<T>;
  using Bits = decltype(size_bits(R{}));
  static constexpr int absent = -1;
  static constexpr uint32_t row_mask = Lanes * Rows > 32 ? 63 : 31;
  static_assert(Lanes * Rows <= 64);
  static constexpr uint32_t candidate_bit = 0x80000000U;

  struct Pivot {
    int origin;
    R scale = 1;  ///< Brings an extreme pivot near to 1.
    R shift = 0;  ///< Makes a zero pivot 1, which leaves its column of zeros as it is.

    BATCHLAS_DEVICE T inverse(T value) const {
      const T scaled = make<T>(real(value) * scale + shift, imag(value) * scale);
      if constexpr (is_complex_v<T>) {
        return conj(scaled) * reciprocal(norm(scaled));
      } else {
        return reciprocal(scaled);
      }
    }
  };

  BATCHLAS_DEVICE static uint32_t leading(Bits bits) { return static_cast<uint32_t>(bits >> (8 * sizeof(Bits) - 32)); }

  /// Whether the size with this key has a square and a reciprocal that are normal numbers.
  BATCHLAS_DEVICE static bool ordinary(uint32_t key) {
    const uint32_t least = candidate_bit | leading(size_bits(1 / Constants<R>::headroom));
    const uint32_t beyond = candidate_bit | leading(size_bits(Constants<R>::headroom));
    return key - least < beyond - least;
  }

  BATCHLAS_DEVICE int row(int r) const { return team_.lane() + r * Lanes; }

  /// `value(r)` of the lane that holds row `origin`.
  template <class Value>
  BATCHLAS_DEVICE auto fetch(int origin, const Value& value) const {
    auto chosen = value(0);
    BATCHLAS_UNROLL
    for (int r = 1; r < Rows; ++r) chosen = choose(row(r) == origin, value(r), chosen);
    return team_.broadcast(chosen, origin);
  }

  BATCHLAS_DEVICE void exchange(int k, int origin, int position) {
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r)
      positions_[r] = select(row(r) == origin, k, select(positions_[r] == k, position, positions_[r]));
  }

  BATCHLAS_DEVICE void eliminate(int origin, const T (&multipliers)[Rows], int first_column) {
    BATCHLAS_UNROLL
    for (int c = 0; c < Width; ++c) {
      if (c < first_column) continue;
      const T above = fetch(origin, [&](int r) { return x_[r][c]; });
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) x_[r][c] = subtract_product(x_[r][c], multipliers[r], above);
    }
  }

  /// Finds step k's pivot with one reduction, over words that hold the leading bits of an entry's size and its row.
  /// That decides the pivot unless two sizes share those bits or the size is extreme.
  BATCHLAS_DEVICE Pivot find_pivot(int k, int c) const {
    uint32_t keys[Rows];
    uint32_t best = 0;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const uint32_t size = leading(size_bits(is_complex_v<T> ? size1(x_[r][c]) : real(x_[r][c])));
      keys[r] = positions_[r] >= k ? (size & ~row_mask) | (candidate_bit | row(r)) : 0;
      best = max(best, keys[r]);
    }
    best = team_.max(best);
    const auto origin = static_cast<int>(best & row_mask);
    bool unsettled = !ordinary(best);
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) unsettled |= keys[r] >= (best & ~row_mask) && row(r) != origin;
    if (__builtin_expect(team_.any_in_subgroup(unsettled), 0)) return find_pivot_exactly(k, c);
    return {origin};
  }

  /// Finds the pivot by LAPACK's rule: the entry of the largest size, and the first of several equal ones.
  BATCHLAS_DEVICE Pivot find_pivot_exactly(int k, int c) const {
    struct Candidate {
      Bits size;
      int place;  ///< The position, and then the row.
    };
    const auto better = [](Candidate a, Candidate b) {
      const bool first = a.size > b.size || (a.size == b.size && a.place < b.place);
      return Candidate{select(first, a.size, b.size), select(first, a.place, b.place)};
    };
    Candidate best{0, 0x7FFFFFFF};
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (positions_[r] >= k) best = better(best, {size_bits(size1(x_[r][c])), positions_[r] * 256 + row(r)});
    }
    BATCHLAS_ROLLED
    for (int mask = 1; mask < Lanes; mask *= 2) {
      best = better(best, {team_.exchange(best.size, mask), team_.exchange(best.place, mask)});
    }
    const R scale = ordinary(candidate_bit | leading(best.size)) ? 1 : UnitScale<R>(gpu::bit_cast<R>(best.size)).factor;
    return {static_cast<int>(best.place & row_mask), scale, R(best.size == 0 ? 1 : 0)};
  }

  [[no_unique_address]] gpu::Team<Lanes> team_;
  LuMatrix<T> lu_;
  int first_ = 0;
  int positions_[Rows];
  T x_[Rows][Width];
};

}  // namespace batchlas::device
