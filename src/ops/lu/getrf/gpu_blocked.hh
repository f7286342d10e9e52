// Right-looking elimination of a matrix in shared memory, a strip at a time. A thread for each column makes the strip's
// exchanges and solves with its diagonal block, and the warps subtract the product on the tensor cores. The next strip
// is updated first, so that the first warps can eliminate it while the others update the rest.
#pragma once

#include "device/warp_tile.hh"
#include "ops/lu/getrf/gpu_strip.hh"

namespace batchlas::ops::blocked_lu {

/// Where the parts of a block's shared memory start. The first bytes are left for reductions.
template <class T>
struct Layout {
  static constexpr int record_at = 256;
  static constexpr int pivots_at = record_at + sizeof(Record<T>);
  int table_at;
  int posts_at;
  int matrix_at;

  /// For strips of up to `height` rows, with `table` more integers for the kernel's own use.
  Layout(int height, int table) : table_at(pivots_at + round_up(height, 4) * 4) {
    const int warps = height <= 32 * most_rows<T> ? 1 : (height < 1024 ? warps_for<T>(height, 2) : 16);
    posts_at = table_at + round_up(table, 4) * 4;
    matrix_at = round_up(posts_at + (warps > 1 ? 2 * warps * int{sizeof(Post<T>)} : 0), 128);
  }

  int bytes(int height, int strips) const {
    return matrix_at + strips * SharedMatrix<T>::stride_for(height) * int{sizeof(T)};
  }

  BATCHLAS_DEVICE static Record<T>& record(gpu::Block block) { return *block.shared<Record<T>>(record_at); }
  BATCHLAS_DEVICE static int* pivots(gpu::Block block) { return block.shared<int>(pivots_at); }
  BATCHLAS_DEVICE int* table(gpu::Block block) const { return block.shared<int>(table_at); }
  BATCHLAS_DEVICE SharedMatrix<T> matrix(gpu::Block block, int height) const {
    return {gpu::as_shared_base(block.shared<T>(matrix_at)), SharedMatrix<T>::stride_for(height)};
  }

  static Refusal refusal(const gpu::Limits& limits, int height, int threads) {
    if (limits.width != 32) return "it needs subgroups of 32 threads";
    const int warps = warps_for<T>(height);
    if (32 * warps > threads) return "a block has too few threads for the rows";
    return warps > 1 ? gpu::gates_refusal : nullptr;
  }
};

/// The row that the exchanges from `first` up to `end` bring to `row`.
BATCHLAS_DEVICE int origin_of(int row, const int* pivots, int first, int end) {
  BATCHLAS_UNROLL_BY(8)
  for (int k = end - 1; k >= first; --k) row = row == k ? pivots[k] : (row == pivots[k] ? k : row);
  return row;
}

/// The row that the first `count` exchanges take `row` to.
BATCHLAS_DEVICE int target_of(int row, const int* pivots, int count) {
  BATCHLAS_UNROLL_BY(8)
  for (int k = 0; k < count; ++k) row = row == k ? pivots[k] : (row == pivots[k] ? k : row);
  return row;
}

struct Shape {
  int height;      ///< A multiple of 8.
  int candidates;  ///< The first rows, which alone may hold pivots.
  int strips;
  int steps;
  bool keeps_lower = true;  ///< Else the rows of L miss the later exchanges.
};

/// Leaves the LU factors. With `Jordan`, it also eliminates above the diagonal: the matrix then starts at strip 1, has
/// a spare strip after it, and leaves the inverse, with its columns exchanged, from strip 0 on. `pivots` count from the
/// matrix's first row.
template <class T, bool Jordan = false>
class Elimination {
 public:
  BATCHLAS_DEVICE Elimination(gpu::Block block, const Layout<T>& layout, const Shape& shape, int* pivots)
      : block_(block),
        lane_(block),
        shape_(shape),
        a_(layout.matrix(block, shape.height)),
        upper_(a_.strip(shape.strips)),
        record_(*gpu::as_shared_base(&layout.record(block))),
        posts_(gpu::as_shared_base(block.shared<Post<T>>(layout.posts_at))),
        pivots_(gpu::as_shared_base(pivots)) {
    // The first warp has the most work, so the blocks of a multiprocessor give that number to different schedulers.
    lane_.warp = static_cast<int>((lane_.warp + static_cast<uint32_t>(block.index()) % 7) % (block.threads() / 32));
  }

  /// Starts and ends with a barrier, and returns the first step, from 1, that failed; or 0.
  BATCHLAS_DEVICE int run() const {
    return run([](T /*pivot*/) {});
  }

  /// Also calls `see(pivot)` for each pivot, in some lane of every warp.
  template <class See>
  BATCHLAS_DEVICE int run(const See& see) const {
    const int warps = block_.threads() / 32;
    if (block_.thread() == 0) record_.failure = 0;
    BATCHLAS_ROLLED
    for (int top = 0;; top += side) {
      const Steps<Jordan> steps{top, shape_.height, Jordan ? shape_.height : shape_.height - top,
                                shape_.candidates - top, min(shape_.steps - top, side)};
      const int eliminating = eliminating_warps<T>(steps.height, warps);
      const bool more = steps.count > 0;
      const int own = (top >> 3) + (Jordan ? 1 : 0);
      const bool keeps_gate = block_.thread() == 0 && more && eliminating > 1;
      if (keeps_gate) record_.gate.expect(32 * eliminating);
      if (const int k = lane_.team.lane(); top > 0 && k < min(shape_.steps - top + side, side))
        see(record_.diagonal[k][k]);
      if (top > 0) exchange_and_solve(top - side, own - 1);
      block_.sync();

      const int strips = top == 0 ? 0 : updated_strips(own - 1);
      const int blocks = (Jordan ? shape_.height - side : steps.height) >> 3;
      const bool overlaps = more && warps > eliminating && strips > 0;
      if (overlaps) {
        BATCHLAS_ROLLED
        for (int first = lane_.warp * down; first < blocks; first += warps * down)
          update_rows<down>(steps, first, blocks - first, own - 1, {0, 1});
        block_.sync();
      }
      const int skipped = overlaps ? eliminating : 0;
      if (lane_.warp >= skipped)
        update(steps, own - 1, blocks, overlaps ? Others{1, strips - 1} : Others{0, strips}, skipped);
      if (!overlaps && strips > 0) block_.sync();
      if (!more) return record_.failure;
      if (lane_.warp < eliminating)
        StripElimination<T, Jordan>(lane_, eliminating, a_.strip(own), steps, record_, posts_, pivots_).run();
      block_.sync();
      if (keeps_gate) gpu::Squad::dismiss(record_.gate);
    }
  }

 private:
  using Product = BlockProduct<T, gpu::Range::Any, 1>;
  static constexpr int down = 4;
  static constexpr int across = is_complex_v<T> ? 1 : 2;

  /// A thread's columns in one row.
  struct alignas(across * sizeof(T)) Entries {
    T x[across];
  };

  /// The other strips count from the one after the multipliers', and go round.
  struct Others {
    int first;
    int count;
  };

  BATCHLAS_DEVICE int updated_strips(int multipliers) const { return shape_.strips - 1 - (Jordan ? 0 : multipliers); }
  BATCHLAS_DEVICE Strip<T> other(int multipliers, int index) const {
    const int strip = multipliers + 1 + index;
    return a_.strip(strip >= shape_.strips ? strip - shape_.strips : strip);
  }

  BATCHLAS_DEVICE void exchange_and_solve(int top, int multipliers) const {
    const int solved = updated_strips(multipliers) * side;
    const int cols = shape_.keeps_lower ? (shape_.strips - 1) * side : solved;
    // The last of the other strips is free, and starts again as the next columns of the identity.
    BATCHLAS_ROLLED
    for (int row = block_.thread(); Jordan && row < shape_.height; row += block_.threads()) {
      if ((row & -side) != top) a_.strip(multipliers - 1).set_row(row, {});
    }
    const int last = block_.threads() - 1 - block_.thread();
    if (!Jordan && last < min(shape_.steps - top, side))
      a_.strip(multipliers).from(top).set_row(last, record_.diagonal[last]);
    BATCHLAS_ROLLED
    for (int index = block_.thread() * across; index < cols; index += block_.threads() * across) {
      const int col = index & 7;
      T* const strip = other(multipliers, index >> 3).from(top).pinned().data();
      const auto in_top = [&](int k) -> Entries& { return reinterpret_cast<Entries&>(strip[Strip<T>::place(k, col)]); };
      const auto at = [&](int offset) -> Entries& {
        return *reinterpret_cast<Entries*>(reinterpret_cast<char*>(strip) + (offset ^ (col * int{sizeof(T)})));
      };
      Entries u[side];
      if (Jordan && index >= cols - side) {
        BATCHLAS_UNROLL
        for (int i = 0; i < side * across; ++i)
          u[i / across].x[i % across] = make<T>(i / across == col + i % across ? 1 : 0);
      } else {
        const Run<int, side> origins = record_.origins;
        const Run<int, side> targets = record_.targets;
        Entries old[side];
        BATCHLAS_UNROLL
        for (int k = 0; k < side; ++k) {
          u[k] = at(origins[k]);
          old[k] = in_top(k);
        }
        BATCHLAS_UNROLL
        for (int k = 0; k < side; ++k) at(targets[k]) = old[k];
      }
      if (index < solved) solve(u, index);
      BATCHLAS_UNROLL
      for (int k = 0; k < side; ++k) in_top(k) = u[k];
    }
  }

  BATCHLAS_DEVICE void solve(Entries (&u)[side], int index) const {
    const auto subtract = [&](int i, int k, T factor) {
      BATCHLAS_UNROLL
      for (int e = 0; e < across; ++e) u[i].x[e] = subtract_product(u[i].x[e], factor, u[k].x[e]);
    };
    BATCHLAS_UNROLL
    for (int i = 1; i < side; ++i) {
      const Row<T> row = record_.diagonal[i];
      BATCHLAS_UNROLL
      for (int k = 0; k < i; ++k) subtract(i, k, row[k]);
    }
    if constexpr (Jordan) {
      const Strip<T> copy = upper_.from(index & -side).pinned();
      const Row<T> inverses = record_.inverses;
      BATCHLAS_UNROLL
      for (int i = side - 1; i >= 0; --i) {
        reinterpret_cast<Entries&>(copy(i, index & 7)) = u[i];
        const Row<T> row = record_.diagonal[i];
        BATCHLAS_UNROLL
        for (int k = side - 1; k > i; --k) subtract(i, k, row[k]);
        BATCHLAS_UNROLL
        for (int e = 0; e < across; ++e) u[i].x[e] = u[i].x[e] * inverses[i];
      }
    }
  }

  /// Of small numbers, without the latency of a division.
  BATCHLAS_DEVICE static int quotient(int a, int b) {
    return static_cast<int>((static_cast<float>(a) + 0.5F) * reciprocal(static_cast<float>(b)));
  }

  /// The warps from number `skipped` on share the tiles of 32 rows of a strip, in `blocks` blocks from `rows.top` on.
  BATCHLAS_DEVICE void update(const Steps<Jordan>& rows, int multipliers, int blocks, Others others,
                              int skipped) const {
    const int workers = block_.threads() / 32 - skipped;
    int left = ((blocks + down - 1) >> 2) * others.count;
    int group = 0;
    int index = 0;
    if (workers > 1 && left > 0) {
      const int each = quotient(left + workers - 1, workers);
      const int begin = (lane_.warp - skipped) * each;
      group = quotient(begin, others.count);
      index = begin - group * others.count;
      left = min(each, left - begin);
    }
    BATCHLAS_ROLLED
    for (; left > 0; ++group, index = 0) {
      const Others run{others.first + index, min(left, others.count - index)};
      const int present = blocks - group * down;
      present > 2 ? update_rows<down>(rows, group * down, present, multipliers, run)
                  : update_rows<2>(rows, group * down, present, multipliers, run);
      left -= run.count;
    }
  }

  /// Of the `Down` blocks from number `first` on, only the first `present` exist.
  template <int Down>
  BATCHLAS_DEVICE void update_rows(const Steps<Jordan>& rows, int first, int present, int multipliers,
                                   Others others) const {
    const int at = Strip<T>::place(lane_.row, lane_.col());
    const int start = rows.row(first * side);
    const auto block_of = [&](Strip<T> strip, int i) {
      return strip.from(Jordan ? rows.row((first + i) * side) - start : i * side);
    };
    Pair<T> c[Down] = {};
    const auto load = [&](Strip<T> strip) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; ++i) {
        if (i == 0 || i < present) c[i] = block_of(strip, i).pair(at);
      }
    };
    load(a_.strip(multipliers).from(start).pinned());
    typename Product::Left lefts[Down / 2];
    BATCHLAS_UNROLL
    for (int i = 0; i < Down; i += 2) lefts[i / 2] = {lane_, c[i], c[i + 1]};
    BATCHLAS_ROLLED
    for (int index = others.first; index < others.first + others.count; ++index) {
      const Strip<T> whole = Jordan ? other(multipliers, index) : a_.strip(multipliers + 1 + index);
      const Strip<T> upper = (Jordan ? upper_.from(index * side) : whole.from(rows.top - side)).pinned();
      const Strip<T> strip = whole.from(start).pinned();
      const Pair<T> u{{upper(lane_.col(), lane_.row), upper(lane_.col() + 1, lane_.row)}};
      load(strip);
      const typename Product::Right right(lane_, u);
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; i += 2) Product::subtract(c[i], c[i + 1], lefts[i / 2], right);
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; ++i) {
        if (i == 0 || i < present) block_of(strip, i).set_pair(at, c[i]);
      }
    }
  }

  gpu::Block block_;
  BlockLane lane_;
  Shape shape_;
  SharedMatrix<T> a_;
  Strip<T> upper_;  ///< With `Jordan`, the other strips' pivot rows before they are solved with U.
  Record<T>& record_;
  Post<T>* posts_;
  int* pivots_;
};

template <class T, class... Matrices>
Refusal reach_refusal(const Matrices&... matrices) {
  return (Item<T>::reaches(matrices) && ...) ? nullptr : "an item spans 2^31 entries or more";
}

/// A launch with a block for each item, which it holds in shared memory.
template <class T>
struct OnChip {
  static constexpr int max_threads = 512;
  static constexpr int max_registers = 128;
  Layout<T> layout;
  gpu::Grid grid;
  Refusal refusal;

  template <class... Others>
  OnChip(const gpu::Limits& limits, const AnyMatrix& a, int64_t more_strips, int table, const Others&... others)
      : layout(padded(a.rows), table), grid{a.batch} {
    const int height = padded(a.rows);
    grid.shared_bytes = layout.bytes(height, padded(a.cols + side * more_strips) / side);
    // As many warps as the registers allow beside the other blocks that shared memory has room for.
    const int blocks = (limits.shared_bytes + 1024) / (grid.shared_bytes + 1024);
    const int most = limits.threads < max_threads ? limits.threads : max_threads;
    int warps = blocks == 0 ? 1 : 16 / blocks;
    // One warp eliminates a short strip however many there are, so there the batch changes no bit of a result.
    if (height <= 32 * most_rows<T> && a.batch <= 2 * limits.multiprocessors) warps = 8;
    if (height <= 192 && warps > 8) warps = 8;
    if (warps > height / side) warps = height / side;
    if (warps < warps_for<T>(height)) warps = warps_for<T>(height);
    grid.threads = 32 * warps < most ? 32 * (warps < 1 ? 1 : warps) : most;
    refusal = a.rows > 2048 || a.cols > 2048 ? "the item does not fit in shared memory"
                                             : Layout<T>::refusal(limits, height, grid.threads);
    if (refusal == nullptr) refusal = reach_refusal<T>(a, others...);
  }

  static int padded(int64_t size) { return round_up(static_cast<int>(size < 2048 ? size : 2048), side); }
};

}  // namespace batchlas::ops::blocked_lu
