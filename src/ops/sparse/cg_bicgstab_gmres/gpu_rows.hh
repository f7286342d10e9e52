// What the GPU's Krylov engines share: a block's sums, and a copy of the rows of A.
#pragma once

#include "batchlas/gpu/bits.hh"
#include "batchlas/gpu/port.hh"
#include "ops/sparse/cg_bicgstab_gmres/kernel_solve.hh"
#include "ops/sparse/spmm/kernel_entries.hh"

namespace batchlas::ops {

inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
inline int64_t larger(int64_t a, int64_t b) { return a < b ? b : a; }
inline int64_t rounded_up(int64_t count, int64_t step) { return (count + step - 1) / step * step; }

/// Combines each of `Count` values over a team, and returns the c-th result in the c-th of that many equal parts of the
/// lanes. Every shuffle halves the values that a lane holds.
template <int Count, class V, class Combine>
BATCHLAS_DEVICE V reduce_scatter(gpu::Team<32> team, V (&values)[Count], Combine combine) {
  BATCHLAS_UNROLL
  for (int half = Count / 2; half > 0; half /= 2) {
    const int mask = half * 32 / Count;
    const bool upper = (team.lane() & mask) != 0;
    BATCHLAS_UNROLL
    for (int c = 0; c < Count / 2; ++c) {
      if (c >= half) break;
      values[c] = combine(device::choose(upper, values[c + half], values[c]),
                          team.exchange(device::choose(upper, values[c], values[c + half]), mask));
    }
  }
  return team.template resized<32 / Count>().reduce(values[0], combine);
}

/// Reductions over a block, with one barrier each. They take turns with two halves of the first shared memory.
template <class R>
class BlockTotals {
 public:
  static constexpr int most = 4;
  static constexpr int bytes = 2 * most * 32 * sizeof(R);

  /// A block reads its teams' results four at a time, so those of teams that it lacks must be 0.
  BATCHLAS_DEVICE explicit BlockTotals(gpu::Block block) : block_(block) {
    for (int cell = block.thread(); cell < 2 * most * 32; cell += block.threads()) block.shared<R>()[cell] = 0;
    block.sync();
  }

  template <int Count, class Combine>
  BATCHLAS_DEVICE Reals<R, Count> combined(Reals<R, Count> mine, Combine combine) {
    constexpr int padded = Count == 3 ? 4 : Count;
    static_assert(padded <= most);
    const auto team = block_.team<32>();
    R values[padded] = {};
    BATCHLAS_UNROLL
    for (int c = 0; c < Count; ++c) values[c] = mine[c];
    const R value = reduce_scatter(team, values, combine);
    R* const cells = block_.shared<R>(turn_);
    turn_ ^= bytes / 2;
    if (team.lane() % (32 / padded) == 0) cells[team.lane() / (32 / padded) * 32 + team.index()] = value;
    block_.sync();
    const auto four = [&](int c, int first) {
      const Four part = *reinterpret_cast<const Four*>(cells + c * 32 + first);
      return combine(combine(part.each[0], part.each[1]), combine(part.each[2], part.each[3]));
    };
    BATCHLAS_UNROLL
    for (int c = 0; c < Count; ++c) mine[c] = block_.threads() > 128 ? combine(four(c, 0), four(c, 4)) : four(c, 0);
    BATCHLAS_ROLLED
    for (int first = 8; first * 32 < block_.threads(); first += 8) {
      BATCHLAS_UNROLL
      for (int c = 0; c < Count; ++c) mine[c] = combine(mine[c], combine(four(c, first), four(c, first + 4)));
    }
    return mine;
  }

 private:
  struct alignas(16) Four {
    R each[4];
  };

  gpu::Block block_;
  int turn_ = 0;
};

/// A thread's `Rows` rows of A, which lie a block's size apart. Their first `room` entries are copied and padded with
/// zeros, so that a team reads neighbouring words whatever the pattern. Longer rows are finished from the operand.
template <class T, class Index, int Rows>
class RowStrip {
  using R = gpu::RealOf<T>;
  static constexpr int each_piece = Rows * sizeof(T) <= 16 ? Rows : 16 / sizeof(T);
  static constexpr int pieces = Rows / each_piece;
  /// A short index counts bytes, which saves an instruction for each entry.
  static constexpr int unit = sizeof(Index) == 2 ? sizeof(T) : 1;

 public:
  struct alignas(each_piece * sizeof(T)) Piece {
    T each[each_piece];
  };
  struct alignas(Rows * sizeof(Index)) Places {
    Index each[Rows];
  };
  /// Is alike in all threads of a subgroup.
  struct alignas(8) Extent {
    int32_t width;
    int32_t has_longer;
  };

  gpu::Block block;
  SparseItem<T> a;
  int64_t first_row;
  int64_t end_row;
  Piece* values;  ///< This thread's first.
  Places* places;
  int step;  ///< From one piece or place to the next. In shared memory it is odd, so that the copying spreads over
             ///< banks.
  int room;

  BATCHLAS_DEVICE int64_t row(int k) const { return first_row + k * block.threads(); }

  /// Makes the copy, which is complete after a barrier. A team reads its rows' entries in their order in memory. The
  /// surveys get the largest entry between them, and the part of each diagonal that is not copied.
  BATCHLAS_DEVICE Extent copy(RowSurvey<T> (&surveys)[Rows]) const {
    constexpr int ahead = 3;
    const auto team = block.team<32>();
    int32_t starts[Rows];
    int32_t lengths[Rows];
    int32_t longest = 0;
    BATCHLAS_UNROLL
    for (int k = 0; k < Rows; ++k) {
      starts[k] = a.offsets[gpu::min(row(k), end_row)];
      lengths[k] = a.offsets[gpu::min(row(k) + 1, end_row)] - starts[k];
      longest = gpu::max(longest, lengths[k]);
    }
    longest = static_cast<int32_t>(team.max(static_cast<uint32_t>(longest)));
    const int width = gpu::min(longest, room);
    const int divisor = gpu::max(width, 1);
    const int rows_on = 32 / divisor;
    const int entries_on = 32 - rows_on * divisor;
    int owner = team.lane() / divisor;
    int j = team.lane() - owner * divisor;
    BATCHLAS_ROLLED
    for (int done = 0; team.any_in_subgroup(done < width); done += ahead) {
      Piece entries[ahead][pieces];
      int32_t columns[ahead][Rows];
      int owners[ahead];
      int js[ahead];
      BATCHLAS_UNROLL
      for (int u = 0; u < ahead; ++u) {
        BATCHLAS_UNROLL
        for (int k = 0; k < Rows; ++k) {
          const int32_t start = team.broadcast(starts[k], owner % 32);
          const bool is_entry = j < team.broadcast(lengths[k], owner % 32) && done + u < width;
          entries[u][k / each_piece].each[k % each_piece] = is_entry ? a.value(start + j) : T{};
          columns[u][k] = is_entry ? a.columns[start + j] : 0;
        }
        owners[u] = owner - team.lane();
        js[u] = j;
        j += entries_on;
        owner += rows_on + (j >= divisor ? 1 : 0);
        j -= j >= divisor ? divisor : 0;
      }
      BATCHLAS_UNROLL
      for (int u = 0; u < ahead; ++u) {
        if (done + u >= width) break;
        Places at;
        BATCHLAS_UNROLL
        for (int k = 0; k < Rows; ++k) {
          surveys[k].add(entries[u][k / each_piece].each[k % each_piece], false);
          at.each[k] = static_cast<Index>(columns[u][k] * unit);
        }
        BATCHLAS_UNROLL
        for (int piece = 0; piece < pieces; ++piece)
          values[(js[u] * pieces + piece) * step + owners[u]] = entries[u][piece];
        places[js[u] * step + owners[u]] = at;
      }
    }
    const Extent extent{width, team.any_in_subgroup(longest > room) ? 1 : 0};
    if (extent.has_longer != 0) {
      finish_rows(surveys,
                  [](RowSurvey<T>& survey, T value, int32_t column, int64_t own) { survey.add(value, column == own); });
    }
    return extent;
  }

  /// Scales the copy, and turns what the surveys found of the diagonal into Jacobi's weights.
  BATCHLAS_DEVICE void rescale(Extent extent, R scale, T (&diagonals)[Rows]) const {
    BATCHLAS_UNROLL
    for (T& diagonal : diagonals) diagonal = diagonal * scale;
    BATCHLAS_ROLLED
    for (int j = 0; j < extent.width; ++j) {
      const Places at = places[j * step];
      BATCHLAS_UNROLL
      for (int first = 0; first < Rows; first += each_piece) {
        Piece& stored = values[(j * pieces + first / each_piece) * step];
        Piece piece = stored;
        BATCHLAS_UNROLL
        for (int k = 0; k < each_piece; ++k) {
          piece.each[k] = piece.each[k] * scale;
          if (at.each[first + k] == static_cast<Index>(row(first + k) * unit))
            diagonals[first + k] = diagonals[first + k] + piece.each[k];
        }
        stored = piece;
      }
    }
    BATCHLAS_UNROLL
    for (T& diagonal : diagonals) diagonal = jacobi_weight(diagonal);
  }

  /// Adds the rows' products with x. The copy has been scaled, and the operand has not.
  template <class Sum>
  BATCHLAS_DEVICE void multiply(Extent extent, R scale, const T* x, Sum (&sums)[Rows]) const {
    [[maybe_unused]] constexpr int unrolled = sizeof(Sum) > sizeof(T) ? 1 : (Rows < 4 ? 5 : 3);
    const Piece* entries = values;
    const Places* columns = places;
    BATCHLAS_UNROLL_BY(unrolled)
    for (int j = 0; j < extent.width; ++j, columns += step) {
      const Places at = *columns;
      BATCHLAS_UNROLL
      for (int first = 0; first < Rows; first += each_piece, entries += step) {
        const Piece piece = *entries;
        BATCHLAS_UNROLL
        for (int k = 0; k < each_piece; ++k) {
          const char* const place = reinterpret_cast<const char*>(x) + at.each[first + k] * (sizeof(T) / unit);
          sums[first + k].add(piece.each[k], *reinterpret_cast<const T*>(place));
        }
      }
    }
    if (extent.has_longer != 0)
      finish_rows(sums, [&](Sum& sum, T value, int32_t column, int64_t /*own*/) { sum.add(value * scale, x[column]); });
  }

 private:
  /// Calls `visit(sum, value, column, row)` for the entries beyond the copy. A whole team takes each long row.
  template <class Sum, class Visit>
  BATCHLAS_DEVICE void finish_rows(Sum (&sums)[Rows], const Visit& visit) const {
    constexpr int longest_alone = 24;
    const auto team = block.team<32>();
    const auto walk = [&](int64_t from, int32_t to, int stride, int64_t own) {
      Sum sum{};
      BATCHLAS_UNROLL_BY(sizeof(Sum) > sizeof(T) ? 1 : 4)
      for (int64_t p = from; p < to; p += stride) visit(sum, a.value(static_cast<int32_t>(p)), a.columns[p], own);
      return sum;
    };
    BATCHLAS_ROLLED
    for (int k = 0; k < Rows; ++k) {
      const int32_t end = a.offsets[gpu::min(row(k) + 1, end_row)];
      const int32_t count = gpu::max(end - a.offsets[gpu::min(row(k), end_row)] - room, 0);
      Sum mine = walk(count > longest_alone ? end : end - count, end, 1, row(k));
      for (uint32_t left = team.ballot(count > longest_alone); team.any_in_subgroup(left != 0); left &= left - 1) {
        const int owner = gpu::count_bits(~left & (left - 1)) % 32;
        const int32_t last = team.broadcast(end, owner);
        const int32_t length = team.broadcast(left == 0 ? 0 : count, owner);
        const Sum whole =
            team.reduce(walk(int64_t{last} - length + team.lane(), last, 32, row(k) + owner - team.lane()),
                        [](Sum one, const Sum& other) { return one.add(other), one; });
        if (left != 0 && team.lane() == owner) mine = whole;
      }
      BATCHLAS_UNROLL
      for (int each = 0; each < Rows; ++each) {
        if (each == k) sums[each].add(mine);
      }
    }
  }
};

/// The entries that an item's average row has, rounded up.
inline int64_t mean_row_length(const AnyCsr& a) { return a.rows == 0 ? 0 : (a.values.rows + a.rows - 1) / a.rows; }

/// The least `room` to plan for. A boundary's short rows pull the average below the usual length, so a margin is added
/// where so many blocks share a multiprocessor that one fewer costs little.
inline int64_t least_room(const AnyCsr& a, int64_t neighbours) {
  return mean_row_length(a) + (neighbours > 3 ? (mean_row_length(a) + 3) / 4 : 0);
}

/// The shared memory that each of `count` blocks on a multiprocessor may have. A block takes a further KiB.
inline int64_t shared_for_each_of(const gpu::Limits& limits, int64_t count) {
  return ((limits.shared_bytes + 1024) / count - 1024) / 128 * 128;
}

}  // namespace batchlas::ops
