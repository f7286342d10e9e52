// Balancing by a crew (ops/general/geev/kernel_crew.hh). The permutation is that of Parlett and Reinsch (1969). The
// scaling equalises 2-norms that include the diagonal, which James, Langou and Lowery (2014) found not to harm.
#pragma once

#include "ops/general/geev/kernel_crew.hh"
#include "ops/general/hseqr/kernel_blocks.hh"

namespace batchlas::device {

/// The arrays of integers that balancing needs, each with an entry for every row.
inline constexpr int balancing_lists = 4;

/// Loads items into `room.h`, padded with zeros to order n, and balances them there. Afterwards row i is row
/// `room.source[i]` of the item over `room.scale[i]`. An item that is not finite becomes zero. `room.place`,
/// `room.in_row` and `room.in_column` are scratch.
template <class T, class Crew, class Items, class Room>
class Balancing {
 public:
  using R = RealOf<T>;
  using Index = typename Crew::Index;
  using Mask = MaskFor<Crew>;

  Mask finite;
  R peak{};     ///< The largest part of an entry as it was given.
  Index low{};  ///< The first and the last row of the part that is not triangular.
  Index high;

  BATCHLAS_DEVICE Balancing(const Crew& crew, const Items& items, Room& room, const AnyMatrix& a, int n, bool permutes,
                            Mask scales)
      : high(items.order - Index(1)), crew_(crew), items_(items), room_(room), a_(a), n_(n) {
    R zero_or_nan{};
    Index zeros{};
    share_square(crew, n, a, [&](int i, int j) {
      const T entry = room.h(i, j) = items.template get<T>(a, i, j);
      zero_or_nan = zero_or_nan + size1(entry * R(0));
      peak = max(peak, part(entry));
      zeros = select(size1(entry) == R(0), Index(1), zeros);
    });
    crew.share(0, n, [&](int i) {
      room.source[i] = Index(i);
      room.scale[i] = R(1);
    });
    finite = crew.sum(zero_or_nan) == R(0);
    peak = crew.max(peak);
    crew.sync();
    const bool permuted = permutes && crew.any(crew.max(zeros) > Index(0)) && isolate();
    if (permuted || crew.any(!finite)) {
      share_square(crew, n, a, [&](int i, int j) {
        room.h(i, j) = choose(finite, items.template get<T>(a, room.source[i], room.source[j]), T{});
      });
      crew.sync();
    }
    bool changed = crew.any(scales);
    for (int passes = 64 + 4 * n; changed && passes > 0; --passes) {
      changed = false;
      crew.steps(0, n, [&](int i) { changed |= equalise(i, scales); });
    }
  }

  /// Takes the scales of some items to about their square roots.
  BATCHLAS_DEVICE void halve_scaling(Mask wanted) const {
    if (!crew_.any(wanted)) return;
    const auto change = [&](int i) {
      return select(wanted, power_of_two_below(R(1.125) * rsqrt(room_.scale[i])), R(1));
    };
    crew_.share(0, n_, [&](int i) {
      const R own = reciprocal(change(i));
      crew_.steps(0, n_, [&](int j) { room_.h(i, j) = room_.h(i, j) * (change(j) * own); });
    });
    crew_.sync();
    crew_.share(0, n_, [&](int i) { room_.scale[i] = room_.scale[i] * change(i); });
    crew_.sync();
  }

  /// Divides the matrix by the power of two that brings it to about 1, and returns that.
  BATCHLAS_DEVICE R normalise() const {
    R largest{};
    crew_.share(0, n_, [&](int i) { crew_.along(0, n_, [&](int j) { largest = max(largest, part(room_.h(i, j))); }); });
    const QuickScale<R> unit(crew_.max(largest));
    crew_.share(0, n_, [&](int i) {
      const auto row = [&](int j) -> T& { return room_.h(i, j); };
      crew_.assign(0, n_, row, [&](int j) { return row(j) * unit.factor; });
    });
    crew_.sync();
    return unit.inverse;
  }

  BATCHLAS_DEVICE Mask is_coupled(Index row) const { return (row >= low) & (row <= high); }

 private:
  /// The larger part, which cannot overflow.
  BATCHLAS_DEVICE static R part(T x) { return is_complex_v<T> ? max(abs(real(x)), abs(imag(x))) : abs(real(x)); }
  BATCHLAS_DEVICE static Index one_unless_zero(T x) { return select(part(x) != R(0), Index(1), Index(0)); }

  /// Moves each row that has no entry in the other coupled columns to the bottom, and likewise each column to the top.
  /// Returns whether any was found.
  BATCHLAS_DEVICE bool isolate() {
    crew_.share(0, n_, [&](int i) {
      Index in_row = -one_unless_zero(room_.h(i, i));
      Index in_column = in_row;
      crew_.along(0, n_, [&](int k) {
        in_row = in_row + one_unless_zero(room_.h(i, k));
        in_column = in_column + one_unless_zero(room_.h(k, i));
      });
      room_.in_row[i] = in_row;
      room_.in_column[i] = in_column;
      room_.place[i] = Index(i);
    });
    int rounds = 0;
    while (rounds < n_ && isolate_one()) ++rounds;
    if (rounds == 0) return false;
    crew_.sync();
    crew_.share(0, n_, [&](int row) {
      Index source{};
      crew_.along(0, n_, [&](int i) { source = select(room_.place[i] == Index(row), Index(i), source); });
      room_.source[row] = source;
    });
    crew_.sync();
    return true;
  }

  /// Each lane keeps to its own rows' entries of the lists, so this needs no barrier.
  BATCHLAS_DEVICE bool isolate_one() {
    // The last empty row comes before the first empty column, so that a triangular item keeps its order.
    Index best(-1);
    crew_.share(0, n_, [&](int i) {
      const Index place = room_.place[i];
      const Index as_column = select(room_.in_column[i] == Index(0), Index(n_ - 1) - place, Index(-1));
      const Index rank = select(room_.in_row[i] == Index(0), Index(n_) + place, as_column);
      best = max(best, select(is_coupled(place), rank, Index(-1)));
    });
    best = crew_.max(best);
    const Mask found = (best >= Index(0)) & (low < high) & finite;
    if (!crew_.any(found)) return false;
    const Mask sinks = best >= Index(n_);
    const Index from = select(found, select(sinks, best - Index(n_), Index(n_ - 1) - best), Index(-1));
    const Index to = select(found, select(sinks, high, low), Index(-1));
    Index chosen{};
    crew_.share(0, n_, [&](int i) {
      const Index place = room_.place[i];
      chosen = select(place == from, Index(i), chosen);
      room_.place[i] = select(place == from, to, select(place == to, from, place));
    });
    crew_.at(crew_.max(chosen), 0, n_, [&](int k, Mask own) {
      crew_.share(0, n_, [&](int i) {
        room_.in_row[i] = room_.in_row[i] - select(own & found, one_unless_zero(room_.h(i, k)), Index(0));
        room_.in_column[i] = room_.in_column[i] - select(own & found, one_unless_zero(room_.h(k, i)), Index(0));
      });
    });
    high = select(found & sinks, high - Index(1), high);
    low = select(found & !sinks, low + Index(1), low);
    return true;
  }

  /// Scales row and column i if that shortens them enough. Returns whether it did in any item.
  BATCHLAS_DEVICE bool equalise(int i, Mask allowed) {
    R column_peak{};
    R row_peak{};
    crew_.share(0, n_, [&](int k) {
      column_peak = max(column_peak, part(room_.h(k, i)));
      row_peak = max(row_peak, part(room_.h(i, k)));
    });
    column_peak = crew_.max(column_peak);
    row_peak = crew_.max(row_peak);
    const R unit = QuickScale<R>(max(column_peak, row_peak)).factor;
    R column{};
    R row{};
    crew_.share(0, n_, [&](int k) {
      const R weight = select(is_coupled(Index(k)), unit, R(0));
      column = column + norm(room_.h(k, i) * weight);
      row = row + norm(room_.h(i, k) * weight);
    });
    // A norm whose square underflows is taken for larger than it is, and a later pass goes on.
    column = max(crew_.sum(column), negligible_square<R>());
    row = max(crew_.sum(row), negligible_square<R>());
    const Mask uneven = allowed & is_coupled(Index(i)) & (max(column, row) > R(4) * min(column, row));
    if (!crew_.any(uneven)) return false;

    const R c = square_root(column);
    const R r = square_root(row);
    const R factor = power_of_two_below(square_root(R(2) * r * reciprocal(c)));
    const R inverse = reciprocal(factor);
    const R scale = room_.scale[i] * factor;
    const R limit(Constants<R>::epsilon / Constants<R>::smallest);
    const Mask in_range = (max(scale, reciprocal(scale)) < limit) & (min(column_peak, row_peak) > R(0)) &
                          (max(column_peak * factor, row_peak * inverse) < R(1 / Constants<R>::smallest));
    const Mask wanted = uneven & in_range & (c * factor + r * inverse < R(0.95) * (c + r));
    if (!crew_.any(wanted)) return false;
    const R up = select(wanted, factor, R(1));
    const R down = select(wanted, inverse, R(1));
    crew_.sync();
    crew_.share(0, n_, [&](int k) {
      if (k == i) return;
      room_.h(k, i) = room_.h(k, i) * up;
      room_.h(i, k) = room_.h(i, k) * down;
    });
    crew_.once([&] { room_.scale[i] = room_.scale[i] * up; });
    crew_.sync();
    return true;
  }

  const Crew& crew_;
  const Items& items_;
  Room& room_;
  const AnyMatrix& a_;
  int n_;
};

/// The room of a `Crew`, laid out in one piece of memory. `h` has `ld` rows.
template <class T>
struct BalancingRoom {
  struct Columns {
    T* data;
    int ld;

    BATCHLAS_DEVICE T& operator()(int row, int col) const { return data[row + col * ld]; }
  };

  Columns h;
  RealOf<T>* scale;
  int* source;
  int* place;
  int* in_row;
  int* in_column;

  BATCHLAS_DEVICE BalancingRoom(T* memory, int ld, int n)
      : h{memory, ld},
        scale(reinterpret_cast<RealOf<T>*>(memory + ld * n)),
        source(reinterpret_cast<int*>(scale + n)),
        place(source + n),
        in_row(place + n),
        in_column(in_row + n) {}
};

/// The entries of this type that a `BalancingRoom` takes.
BATCHLAS_INLINE int64_t balancing_room(DType type, int64_t ld, int64_t n) {
  return ld * n + (n * (size_of(real_type(type)) + balancing_lists * 4) + size_of(type) - 1) / size_of(type);
}

}  // namespace batchlas::device
