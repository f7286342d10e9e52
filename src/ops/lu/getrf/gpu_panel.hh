// Elimination with partial pivoting on a panel whose rows a block's threads hold in registers. The rows never move;
// each records the position that pivoting has given it. Each warp writes the whole row of its best pivot candidate to
// shared memory, so a step needs only one barrier.
#pragma once

#include "batchlas/device/detail/lu_slab.hh"
#include "batchlas/gpu/bits.hh"
#include "batchlas/gpu/entries.hh"
#include "ops/lu/getrf/call.hh"

namespace batchlas::ops::lu_panel {

using namespace device;

inline constexpr int most_threads = 512;
inline constexpr int most_teams = most_threads / 32;

/// A candidate for the pivot. The larger size wins, and of equal sizes the earlier position. The default loses to every
/// row.
template <class R>
struct alignas(16) Candidate {
  uint32_t high = 0;
  uint32_t low = 0;
  uint32_t rank = 0;

  template <class T>
  BATCHLAS_DEVICE static Candidate of(T value, int position) {
    const uint64_t bits = size_bits(size1(value));
    const auto rank = ~static_cast<uint32_t>(position);
    return sizeof(R) == 4 ? Candidate{static_cast<uint32_t>(bits), 0, rank}
                          : Candidate{static_cast<uint32_t>(bits >> 32), static_cast<uint32_t>(bits), rank};
  }

  BATCHLAS_DEVICE int position() const { return static_cast<int>(~rank); }
  BATCHLAS_DEVICE bool beats(const Candidate& other) const {
    return high != other.high ? high > other.high : (low != other.low ? low > other.low : rank > other.rank);
  }

  BATCHLAS_DEVICE Candidate best_of(const gpu::Team<32>& team) const {
    Candidate best{team.max(high)};
    if constexpr (sizeof(R) == 8) best.low = team.max(high == best.high ? low : 0);
    best.rank = team.max(high == best.high && low == best.low ? rank : 0);
    return best;
  }

  /// The lane whose candidate is the best, as a mask. The leading words seldom tie.
  BATCHLAS_DEVICE uint32_t leader(const gpu::Team<32>& team) const {
    const uint32_t leaders = team.ballot(high == team.max(high));
    if (!team.any_in_subgroup((leaders & (leaders - 1)) != 0)) return leaders;
    const uint32_t equal = team.ballot(rank == best_of(team).rank);
    return equal & (0 - equal);
  }
};

template <class T>
BATCHLAS_DEVICE bool is_bounded(T x) {
  return size1(x) < Constants<RealOf<T>>::infinity;
}

template <class T>
BATCHLAS_DEVICE bool is_regular(T pivot) {
  return size1(pivot) != 0 && is_bounded(pivot);
}

/// What the column below a pivot is divided by.
template <class T>
BATCHLAS_DEVICE Divisor<T> divisor_of(T pivot) {
  return Divisor<T>(choose(size1(pivot) == 0, make<T>(1), pivot));
}

/// The sizes of a block's item, and the record of its steps.
class Progress {
 public:
  BATCHLAS_DEVICE Progress(gpu::Block block, const Getrf& call)
      : rows(static_cast<int>(call.a.rows_of(block.index()))),
        cols(static_cast<int>(call.a.cols_of(block.index()))),
        steps(min(rows, cols)),
        block_(block),
        call_(call),
        pivots_(call.pivots + block.index() * min(call.a.rows, call.a.cols)) {}

  BATCHLAS_DEVICE void record(int k, int position) const {
    pivots_[done + k] = done + position + (call_.from_zero ? 0 : 1);
  }

  BATCHLAS_DEVICE void fail(int k) { failure_ = failure_ == 0 ? done + k + 1 : failure_; }

  /// Returns whether the factors are to be NaN.
  BATCHLAS_DEVICE bool report() const {
    if (block_.thread() == 0 && call_.info != nullptr) call_.info[block_.index()] = failure_;
    return call_.fill && failure_ != 0;
  }

  int rows;
  int cols;
  int steps;
  int done = 0;  ///< The steps of earlier panels, from which the present one counts its own and its rows.

 private:
  gpu::Block block_;
  const Getrf& call_;
  int32_t* pivots_;
  int failure_ = 0;
};

/// Each thread has `Rows` rows. Two `PivotBuffer`s begin the block's shared memory.
template <class T, int Rows, int Width>
struct Elimination {
  using Choice = Candidate<RealOf<T>>;

  /// Where the warps post their pivot candidates. Steps alternate between two of these, because slower threads may
  /// still be reading the previous step's.
  struct PivotBuffer {
    Run<T, Width> rows[most_teams];
    Choice choices[most_teams];
  };

  /// Only the first `teams`, which are whole subgroups, hold rows, and this thread is in number `own`. A row that is
  /// missing has the position -1.
  BATCHLAS_DEVICE static void run(gpu::Block block, Progress& progress, T (&x)[Rows][Width], int (&positions)[Rows],
                                  int own, int teams) {
    const auto team = block.team<32>();
    PivotBuffer* const boards = block.shared<PivotBuffer>();
    const int steps = min(progress.steps - progress.done, Width);
    // Lane k remembers step k.
    int partner = 0;
    T pivot = make<T>(1);
    const Run<T, Width>* top = boards[0].rows;
    BATCHLAS_UNROLL
    for (int k = 0; k < Width; ++k) {
      if (k >= steps) break;
      PivotBuffer& board = boards[k % 2];
      if (own < teams) offer(team, x, positions, k, board.rows[own], board.choices[own]);
      block.sync();
      if (own >= teams) continue;
      const Choice seen = team.lane() < teams ? board.choices[team.lane()] : Choice{};
      const int winner = gpu::count_bits(seen.leader(team) - 1);
      const int position = board.choices[winner].position();
      top = &board.rows[winner];
      if (team.lane() == k) partner = position;
      pivot = choose(team.lane() == k, (*top)[k], pivot);
      eliminate(x, positions, k, *top, position);
    }
    if (own >= teams || steps <= 0) return;
    if (block.thread() < steps) progress.record(block.thread(), partner);
    // What is not finite to the right of the last row's pivot reaches no other.
    const bool beyond = progress.done + steps == progress.rows && team.lane() >= steps && team.lane() < Width;
    const uint32_t failed = team.ballot(beyond ? !is_bounded((*top)[team.lane()]) : !is_regular(pivot));
    if (failed != 0) progress.fail(min(gpu::count_bits(~failed & (failed - 1)), steps - 1));
  }

 private:
  BATCHLAS_DEVICE static void offer(gpu::Team<32> team, const T (&x)[Rows][Width], const int (&positions)[Rows], int k,
                                    Run<T, Width>& row, Choice& choice) {
    Choice best;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Choice next = Choice::of(x[r][k], positions[r]);
      if (positions[r] >= k && (r == 0 || next.beats(best))) best = next;
    }
    if (best.leader(team) != 1U << team.lane()) return;
    choice = best;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (Rows > 1 && positions[r] != best.position()) continue;
      BATCHLAS_UNROLL
      for (int j = k / Chunk<T>::size * Chunk<T>::size; j < Width; ++j) row[j] = x[r][j];
    }
  }

  BATCHLAS_DEVICE static void eliminate(T (&x)[Rows][Width], int (&positions)[Rows], int k, const Run<T, Width>& top,
                                        int position) {
    const Divisor<T> divisor = divisor_of(top[k]);
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      positions[r] = positions[r] == position ? k : (positions[r] == k ? position : positions[r]);
      if (positions[r] <= k) continue;
      x[r][k] = divisor.divide(x[r][k]);
      BATCHLAS_UNROLL
      for (int j = k + 1; j < Width; ++j) x[r][j] = subtract_product(x[r][j], x[r][k], top[j]);
    }
  }
};

}  // namespace batchlas::ops::lu_panel
