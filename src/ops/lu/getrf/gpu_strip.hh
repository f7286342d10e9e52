// Elimination with partial pivoting on one strip in shared memory, by the first warps of a block.
//
// Each lane holds a few rows in registers. One reduction finds a pivot, over keys that hold the leading bits of a size
// and then a position. That is LAPACK's pivot unless a larger size has the same leading bits, so the steps also watch
// for that, and for extreme pivots. In those rare cases nothing has been written yet, and plain loops do the strip.
#pragma once

#include "batchlas/gpu/squad.hh"
#include "device/warp_tile.hh"
#include "ops/lu/getrf/gpu_pivot.hh"
#include "ops/lu/getrf/gpu_shared_matrix.hh"

namespace batchlas::ops::blocked_lu {

/// What the steps of a strip leave for the other strips. Its top rows are the eight from the diagonal on.
template <class T>
struct Record {
  Row<T> diagonal[side];   ///< The top rows of the factors, or zeros where there is no step.
  Row<T> inverses;         ///< Of the pivots.
  Run<int, side> origins;  ///< The places of the rows that move to the top, in bytes from there.
  Run<int, side> targets;  ///< Likewise, those that the top rows move to.
  gpu::Gate gate;
  int failure;  ///< The first step, from 1, whose pivot is zero or not finite; or 0.
};

/// Where a warp posts its candidate when several share a strip. Each has two, as others may still be reading the last.
template <class T>
struct Post {
  Row<T> row;
  T inverse;
  uint32_t key;
  lu_panel::Candidate<RealOf<T>> choice;
};

/// The rows of a strip from row `top` on. With `Wraps`, row 0 follows row `end` − 1.
template <bool Wraps>
struct Steps {
  int top;
  int end;
  int height;
  int candidates;  ///< The first rows, which alone may hold pivots.
  int count;

  BATCHLAS_DEVICE int row(int index) const { return Wraps && top + index >= end ? top + index - end : top + index; }
};

/// The most rows in a lane.
template <class T>
inline constexpr int most_rows = sizeof(T) == 16 ? 2 : 4;

template <class T>
BATCHLAS_INLINE int warps_for(int height, int rows = most_rows<T>) {
  return static_cast<int>(static_cast<unsigned>(height + 32 * rows - 1) / (32 * rows));
}

/// The warps that eliminate a strip in a block of `warps`. Those that must meet anyway take fewer rows if they can.
template <class T>
BATCHLAS_DEVICE int eliminating_warps(int height, int warps) {
  if (height <= 32 * most_rows<T>) return 1;
  return 4 * warps_for<T>(height, 2) <= 3 * warps ? warps_for<T>(height, 2) : warps_for<T>(height);
}

/// It leaves the pivot rows in the record, for the caller to copy into the strip.
template <class T, bool Wraps>
class StripElimination {
 public:
  /// Sets `pivots[row]`, for each step's row, to the row that it is exchanged with.
  BATCHLAS_DEVICE StripElimination(BlockLane lane, int warps, Strip<T> strip, const Steps<Wraps>& steps,
                                   Record<T>& record, Post<T>* posts, int* pivots)
      : team_(lane.team),
        warp_(lane.warp),
        thread_(32 * lane.warp + lane.team.lane()),
        threads_(32 * warps),
        squad_(record.gate),
        strip_(strip.pinned()),
        steps_(steps),
        record_(record),
        posts_(posts),
        pivots_(pivots + steps.top) {}

  /// By the first `warps` warps.
  BATCHLAS_DEVICE void run() {
    if (steps_.count < side && thread_ < side && thread_ >= steps_.count) {
      record_.diagonal[thread_] = {};
      record_.inverses[thread_] = {};
    }
    if (!try_in_registers()) run_exactly();
  }

 private:
  using R = RealOf<T>;
  static constexpr uint32_t open = 0x7FFFFFFFU;

  BATCHLAS_DEVICE bool try_in_registers() {
    if (steps_.height <= 32) return try_in_registers<1, false>();
    if (steps_.height <= 64) return try_in_registers<2, false>();
    if (most_rows<T> > 2 && threads_ == 32) return try_in_registers<most_rows<T>, false>();
    if (most_rows<T> == 2 || steps_.height <= 2 * threads_) return try_in_registers<2, true>();
    return try_in_registers<most_rows<T>, true>();
  }

  BATCHLAS_DEVICE static uint32_t leading(R size) {
    return static_cast<uint32_t>(gpu::bit_cast<decltype(size_bits(size))>(size) >> (8 * sizeof(R) - 32));
  }

  /// Whether `inverse_of` serves a pivot with this key.
  BATCHLAS_DEVICE static bool ordinary(uint32_t key) {
    constexpr R bound = is_complex_v<T> ? Constants<R>::headroom : 1 / (4 * Constants<R>::smallest);
    return key - leading(1 / bound) < leading(bound) - leading(1 / bound);
  }

  BATCHLAS_DEVICE static T inverse_of(T value) {
    if constexpr (is_complex_v<T>) {
      return conj(value) * reciprocal(norm(value));
    } else {
      return reciprocal(value);
    }
  }

  /// A lane's rows. A row's gate is `open` less its position while it is a candidate, and 0 otherwise.
  template <int Rows>
  struct Slab {
    Row<T> x[Rows];
    uint32_t gates[Rows];
    uint32_t keys[Rows];
    uint32_t own;   ///< The best of these keys.
    uint32_t best;  ///< The best of the warp's.
    T inverse;      ///< Of the entry with the key `own`. It is ready by the time that the reduction ends.

    BATCHLAS_DEVICE void search(gpu::Team<32> team, int k, uint32_t position_bits) {
      T value = x[0][k];
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) {
        keys[r] = (leading(is_complex_v<T> ? size1(x[r][k]) : real(x[r][k])) | position_bits) & gates[r];
        value = choose(r > 0 && keys[r] > own, x[r][k], value);
        own = r == 0 ? keys[0] : max(own, keys[r]);
      }
      best = team.max(own);
      inverse = inverse_of(value);
    }

    BATCHLAS_DEVICE void post(Row<T>& row, T& posted_inverse) const {
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) {
        if (keys[r] == best) row = x[r];
      }
      if (own == best) posted_inverse = inverse;
    }
  };

  template <int Rows, bool Several>
  BATCHLAS_DEVICE bool try_in_registers() {
    const int lane = team_.lane();
    const int warp = Several ? warp_ : 0;
    const int warps = threads_ / 32;
    const int first = warp * 32 * Rows + lane;
    const uint32_t position_bits = Several ? (warps <= 4 ? 4 : (warps <= 8 ? 8 : 16)) * 32 * Rows - 1 : 32 * Rows - 1;
    Slab<Rows> slab;
    Strip<T> homes[Rows];
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      homes[r] = strip_.from(steps_.row(min((first & -side) + 32 * r, steps_.height - side))).pinned();
      slab.x[r] = homes[r].row(lane & 7);
      slab.gates[r] = first + 32 * r < steps_.candidates ? open - (first + 32 * r) : 0;
    }
    uint32_t chosen = 0;  // Lane k keeps the key of step k.
    int place = first;    // Where the first row ends, if it is a pivot's or is no candidate.
    bool doubt = false;
    slab.search(team_, 0, position_bits);
    BATCHLAS_UNROLL
    for (int k = 0; k < side; ++k) {
      if (k >= steps_.count) break;
      uint32_t best = slab.best;
      const Row<T>* top = &record_.diagonal[k];
      const T* inverse = &record_.inverses[k];
      if constexpr (Several) {
        Post<T>* const posts = posts_ + k % 2;
        slab.best = max(best, 1U);
        slab.post(posts[2 * warp].row, posts[2 * warp].inverse);
        // A row of the first warp may have any position, so the last bit marks that warp.
        if (lane == 0) posts[2 * warp].key = 2 * best + (warp == 0 ? 1 : 0);
        squad_.sync();
        const uint32_t marked = team_.max(posts[2 * min(lane, warps - 1)].key);
        best = marked / 2;
        const Post<T>& winner = posts[marked % 2 == 1 ? 0 : 2 * ((~best & position_bits) / (32 * Rows))];
        top = &winner.row;
        inverse = &winner.inverse;
      } else {
        slab.post(record_.diagonal[k], record_.inverses[k]);
        team_.sync();
      }
      const Row<T> pivot_row = *top;
      const T factor = *inverse;
      if (Several && thread_ == 0) record_.diagonal[k] = pivot_row;
      if (Several && thread_ == 0) record_.inverses[k] = factor;
      chosen = lane == k ? best : chosen;
      place = slab.keys[0] == best ? k : place;
      slab.gates[0] = slab.gates[0] == open - k ? best | (open & ~position_bits) : slab.gates[0];
      BATCHLAS_UNROLL
      for (int r = 0; r < Rows; ++r) {
        Row<T>& x = slab.x[r];
        slab.gates[r] = slab.keys[r] == best ? 0 : slab.gates[r];
        doubt |= (slab.gates[r] != 0) & (size1(x[k]) > size1(pivot_row[k]));
        x[k] = x[k] * factor;
        BATCHLAS_UNROLL
        for (int j = k + 1; j < side; ++j) x[j] = subtract_product(x[j], x[k], pivot_row[j]);
      }
      if (k + 1 < side) slab.search(team_, k + 1, position_bits);
    }
    doubt = team_.any_in_subgroup(doubt || (lane < steps_.count && !ordinary(chosen)));
    if constexpr (Several) {
      if (lane == 0) posts_[2 * warp + steps_.count % 2].key = doubt ? 1 : 0;
      squad_.sync();
      doubt = team_.any_in_subgroup(posts_[2 * min(lane, warps - 1) + steps_.count % 2].key != 0);
    }
    if (__builtin_expect(doubt, 0)) return false;

    place = slab.gates[0] != 0 ? static_cast<int>(open - slab.gates[0]) : place;
    homes[0] = strip_.from(steps_.row(place & -side)).pinned();
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const int index = first + 32 * r;
      const bool stays = (slab.gates[r] != 0) | ((index >= steps_.candidates) & (index < steps_.height));
      if (stays) homes[r].set_row((r == 0 ? place : lane) & 7, slab.x[r]);
    }
    // A pivot's row comes from its position, unless it is a top row, which knows better.
    const int partner = static_cast<int>(~chosen & position_bits);
    if (thread_ < steps_.count) pivots_[lane] = steps_.top + partner;
    if (thread_ < side) record_.origins[lane] = offset_of(partner);
    if (thread_ < side) record_.targets[lane] = offset_of(place);
    team_.sync();
    if ((thread_ < side) & (place < side)) record_.origins[place] = offset_of(lane);
    return true;
  }

  BATCHLAS_DEVICE static int offset_of(int index) { return Strip<T>::place(index) * int{sizeof(T)}; }

  BATCHLAS_DEVICE void sync() { threads_ == 32 ? team_.sync() : squad_.sync(); }

  BATCHLAS_DEVICE int find_exactly(int k) {
    using Choice = lu_panel::Candidate<R>;
    Choice own;
    BATCHLAS_ROLLED
    for (int index = k + thread_; index < steps_.candidates; index += threads_) {
      const Choice next = Choice::of(strip_(steps_.top + index, k), index);
      if (next.beats(own)) own = next;
    }
    own = own.best_of(team_);
    if (threads_ == 32) return own.position();
    if (team_.lane() == 0) posts_[warp_].choice = own;
    squad_.sync();
    return posts_[min(team_.lane(), threads_ / 32 - 1)].choice.best_of(team_).position();
  }

  BATCHLAS_DEVICE void run_exactly() {
    const int top = steps_.top;
    int target = thread_;
    sync();
    BATCHLAS_ROLLED
    for (int k = 0; k < steps_.count; ++k) {
      const int partner = find_exactly(k);
      team_.sync();
      target = target == k ? partner : (target == partner ? k : target);
      if (thread_ < side) {
        const T entry = strip_(top + partner, thread_);
        strip_(top + partner, thread_) = strip_(top + k, thread_);
        strip_(top + k, thread_) = record_.diagonal[k][thread_] = entry;
      }
      sync();
      const Row<T>& pivot_row = record_.diagonal[k];
      const Divisor<T> divisor = lu_panel::divisor_of(pivot_row[k]);
      if (thread_ == 0) {
        pivots_[k] = top + partner;
        record_.inverses[k] = divisor.divide(make<T>(1));
        if (record_.failure == 0 && !lu_panel::is_regular(pivot_row[k])) record_.failure = top + k + 1;
      }
      BATCHLAS_ROLLED
      for (int index = k + 1 + thread_; index < steps_.height; index += threads_) {
        const int row = steps_.row(index);
        const T multiplier = divisor.divide(strip_(row, k));
        Row<T> x = strip_.row(row);
        BATCHLAS_UNROLL
        for (int j = 0; j < side; ++j)
          x[j] = choose(j > k, subtract_product(x[j], multiplier, pivot_row[j]), choose(j == k, multiplier, x[j]));
        strip_.set_row(row, x);
      }
      sync();
    }
    if (thread_ >= side) return;
    int origin = top + thread_;
    BATCHLAS_ROLLED
    for (int k = steps_.count - 1; k >= 0; --k)
      origin = origin == top + k ? pivots_[k] : (origin == pivots_[k] ? top + k : origin);
    record_.origins[thread_] = offset_of(origin - top);
    record_.targets[thread_] = offset_of(target);
  }

  gpu::Team<32> team_;
  int warp_;
  int thread_;
  int threads_;
  gpu::Squad squad_;
  Strip<T> strip_;
  Steps<Wraps> steps_;
  Record<T>& record_;
  Post<T>* posts_;
  int* pivots_;
};

}  // namespace batchlas::ops::blocked_lu
