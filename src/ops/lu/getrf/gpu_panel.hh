// Elimination with partial pivoting on a panel whose rows a block's threads hold in registers. The rows never move;
// each records the position that pivoting has given it. Each warp writes the whole row of its best pivot candidate to
// shared memory, so a step needs only one barrier.
#pragma once

#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/mail.hh"
#include "ops/lu/getrf/call.hh"
#include "ops/lu/getrf/gpu_pivot.hh"

namespace batchlas::ops::lu_panel {

inline constexpr int most_threads = 512;
inline constexpr int most_teams = most_threads / 32;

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

  BATCHLAS_DEVICE void record(int k, int position) const { pivots_[k] = position + (call_.from_zero ? 0 : 1); }

  BATCHLAS_DEVICE void fail(int k) { failure_ = failure_ == 0 ? k + 1 : failure_; }

  /// Returns whether the factors are to be NaN.
  BATCHLAS_DEVICE bool report() const {
    if (block_.thread() == 0 && gpu::Cluster(block_).rank() == 0 && call_.info != nullptr)
      call_.info[block_.index()] = failure_;
    return call_.fill && failure_ != 0;
  }

  int rows;
  int cols;
  int steps;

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
    gpu::Mailbox mailbox;
  };

  /// The blocks of a cluster then post their best to each other in the same way, in two more buffers. A row that is
  /// missing has the position -1.
  BATCHLAS_DEVICE static void run(gpu::Block block, Progress& progress, T (&x)[Rows][Width], int (&positions)[Rows]) {
    const auto team = block.team<32>();
    const gpu::Cluster cluster(block);
    const int teams = block.threads() / 32;
    PivotBuffer* const boards = block.shared<PivotBuffer>();
    const int steps = min(progress.steps, Width);
    // Lane k remembers step k.
    int partner = 0;
    T pivot = make<T>(1);
    const Run<T, Width>* top = boards[0].rows;
    if (cluster.size() > 1) {
      if (block.thread() < 2) boards[2 + block.thread()].mailbox.open();
      cluster.sync();
    }
    BATCHLAS_UNROLL
    for (int k = 0; k < Width; ++k) {
      if (k >= steps) break;
      PivotBuffer* board = &boards[k % 2];
      offer(team, x, positions, k, board->rows[team.index()], board->choices[team.index()]);
      block.sync();
      int winner = winner_of(team, *board, teams);
      if (cluster.size() > 1) {
        winner = share(block, *board, winner, board[2], k / 2);
        board += 2;
      }
      const int position = board->choices[winner].position();
      top = &board->rows[winner];
      if (team.lane() == k) partner = position;
      pivot = choose(team.lane() == k, (*top)[k], pivot);
      eliminate(x, positions, k, *top, position);
    }
    if (steps <= 0) return;
    if (block.thread() < steps && cluster.rank() == 0) progress.record(block.thread(), partner);
    // What is not finite to the right of the last row's pivot reaches no other.
    const bool beyond = steps == progress.rows && team.lane() >= steps && team.lane() < Width;
    const uint32_t failed = team.ballot(beyond ? !is_bounded((*top)[team.lane()]) : !is_regular(pivot));
    if (failed != 0) progress.fail(min(gpu::count_bits(~failed & (failed - 1)), steps - 1));
  }

 private:
  BATCHLAS_DEVICE static int winner_of(gpu::Team<32> team, const PivotBuffer& board, int count) {
    const Choice seen = team.lane() < count ? board.choices[team.lane()] : Choice{};
    return gpu::count_bits(seen.leader(team) - 1);
  }

  /// Posts the block's winner in every block's `common`, and returns the cluster's.
  BATCHLAS_DEVICE static int share(gpu::Block block, PivotBuffer& own, int winner, PivotBuffer& common, int turn) {
    // A message is a row and then its candidate, in chunks.
    constexpr int chunks = Width / Chunk<T>::size;
    const gpu::Cluster cluster(block);
    const auto chunk_of = [](PivotBuffer& board, int poster, int index) {
      return index < chunks ? reinterpret_cast<Chunk<T>*>(&board.rows[poster]) + index
                            : reinterpret_cast<Chunk<T>*>(&board.choices[poster]);
    };
    if (block.thread() == 0) common.mailbox.expect(cluster.size() * (chunks + 1) * int{sizeof(Chunk<T>)});
    BATCHLAS_ROLLED
    for (int at = block.thread(); at < cluster.size() * (chunks + 1); at += block.threads()) {
      const int index = at % (chunks + 1);
      common.mailbox.send(at / (chunks + 1), *chunk_of(common, cluster.rank(), index),
                          Chunk<T>(*chunk_of(own, winner, index)));
    }
    common.mailbox.await(turn);
    return winner_of(block.team<32>(), common, cluster.size());
  }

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
