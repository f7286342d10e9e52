// The exponential of an item by a block, on the tensor cores. Each warp holds a tile of three matrices in registers.
// The two factors of a product lie in shared memory in the order in which the lanes read them.
#pragma once

#include "device/warp_tile.hh"
#include "ops/general/expm/call.hh"
#include "ops/general/expm/kernel_exponential.hh"
#include "passes/gpu_group.hh"

namespace batchlas::device {

/// The warps of a block, and where its shared memory holds what.
struct TileGrid {
  int down;
  int across;
  int side;  ///< The larger of the rows and the columns that they cover.
  int left;  ///< In bytes, as is the next.
  int right;
};

template <class T, int Down, int Across>
class BlockWork {
 public:
  using R = RealOf<T>;
  using Tile = WarpTile<T, Down, Across, gpu::Range::Moderate>;
  static constexpr int depth = strip_blocks<T>;
  static_assert(Across % depth == 0);

  BATCHLAS_DEVICE BlockWork(gpu::Block block, const TileGrid& grid, int n)
      : group_(block, nullptr),
        lane_(block),
        top_(lane_.warp % grid.down * Down),
        side_(lane_.warp / grid.down * Across),
        rows_(grid.down * Down),
        cols_(grid.across * Across),
        n_(n),
        one_(block.shared<R>(passes::reduction_bytes)),
        left_(block.shared<Share>(grid.left)),
        right_(block.shared<Share>(grid.right)) {
    for (int k = block.thread(); k < grid.side; k += block.threads()) one_[k] = 0;
  }

  BATCHLAS_DEVICE void load(Item<T> a) { sum_.load(lane_, corner(a), height(), width()); }
  BATCHLAS_DEVICE void store(Item<T> a) { sum_.store(lane_, corner(a), height(), width()); }

  BATCHLAS_DEVICE static bool any(bool condition) { return condition; }

  template <class Visit>
  BATCHLAS_DEVICE void each(const Visit& visit) {
    sum_.each([&](int, int, Pair<T>& pair) {
      visit(pair.x[0]);
      visit(pair.x[1]);
    });
  }

  template <class Visit>
  BATCHLAS_DEVICE void each_diagonal(const Visit& visit) {
    if (lane_.pair != lane_.row / 2) return;
    const bool odd = lane_.row % 2 != 0;
    sum_.each([&](int i, int j, Pair<T>& pair) {
      if ((i - j) % common != 0 || top_ + i != side_ + j) return;
      T entry = choose(odd, pair.x[1], pair.x[0]);
      visit(entry, one_[(top_ + i) * block_side + lane_.row]);
      pair = {{choose(odd, pair.x[0], entry), choose(odd, entry, pair.x[1])}};
    });
  }

  BATCHLAS_DEVICE R largest() {
    Magnitude<R> seen;
    each([&](T entry) { seen.see(entry); });
    return group_.max(largest_or_infinity(seen));
  }

  BATCHLAS_DEVICE R squares() {
    R total = 0;
    each([&](T entry) { total += norm(entry); });
    return group_.sum(total);
  }

  template <class Prepare>
  BATCHLAS_DEVICE void multiply(bool wanted, const Prepare& prepare) {
    group_.sync();
    BATCHLAS_UNROLL
    for (int j = 0; j < Across; j += depth) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; i += depth) publish(i, j, prepare);
    }
    group_.sync();
    const int steps = wanted && height() > 0 && width() > 0 ? (n_ + step - 1) / step : 0;
    const int own = lane_.team.lane();
    const Share* left = left_ + top_ * 32 + own;
    const Share* right = right_ + side_ * 32 + swizzled(own);
    BATCHLAS_ROLLED
    for (int k = 0; k < steps; ++k, left += rows_ * 32, right += cols_ * 32) {
      Share column[Down];
      BATCHLAS_UNROLL
      for (int i = 0; i < Down; ++i) column[i] = left[i * 32];
      const typename Tile::template Lefts<depth> lefts(lane_, column);
      BATCHLAS_UNROLL
      for (int j = 0; j < Across; ++j) {
        const Share stored = right[j * 32];
        Share share;
        BATCHLAS_UNROLL
        for (int t = 0; t < 2 * depth; ++t) share.x[t] = stored.x[t % 2 * depth + t / 2];
        sum_.subtract_from(j, lefts, {lane_, share});
      }
    }
  }

 private:
  using Share = Pair<T, depth>;
  static constexpr int step = depth * block_side;
  /// It divides the distance of every tile's corner from the diagonal.
  static constexpr int common = Across % Down == 0 ? Down : (Across % 2 == 0 ? 2 : 1);

  /// What a lane gives to one share of the right factor: an entry of each of `depth` blocks, one above the other.
  struct alignas(sizeof(Share) / 2) Half {
    T x[depth];
  };

  /// Where a lane's share of the right factor lies. Its halves come from lanes that would otherwise meet in the banks.
  BATCHLAS_DEVICE static int swizzled(int lane) { return lane ^ (lane / 8 * 2); }

  BATCHLAS_DEVICE int height() const { return n_ - top_ * block_side; }
  BATCHLAS_DEVICE int width() const { return n_ - side_ * block_side; }
  BATCHLAS_DEVICE Item<T> corner(Item<T> a) const { return a.from(top_ * block_side, side_ * block_side); }

  /// Prepares the square of `depth` x `depth` blocks whose corner is block (i, j), and writes its part of the factors.
  template <class Prepare>
  BATCHLAS_DEVICE void publish(int i, int j, const Prepare& prepare) {
    Half right[2 * depth];
    BATCHLAS_UNROLL
    for (int d = 0; d < depth; ++d) {
      Share& place = left_[((side_ + j) / depth * rows_ + top_ + i + d) * 32 + lane_.team.lane()];
      Share left = place;
      const R in_row = one_[(top_ + i + d) * block_side + lane_.row];
      BATCHLAS_UNROLL
      for (int t = 0; t < 2 * depth; ++t) {
        const auto of = [&](Tile& tile) -> T& { return tile.x[i + d][j + t / 2].x[t % 2]; };
        const R in_column = one_[(side_ + j + t / 2) * block_side + lane_.col() + t % 2];
        prepare(ExponentialEntry<T>{of(sum_), of(first_), of(second_), left.x[t], right[t].x[d], in_row + in_column});
      }
      place = left;
    }
    BATCHLAS_UNROLL
    for (int t = 0; t < 2 * depth; ++t) {
      const int reader = (lane_.col() + t % 2) * 4 + lane_.row / 2;
      Share& place = right_[((top_ + i) / depth * cols_ + side_ + j + t / 2) * 32 + swizzled(reader)];
      reinterpret_cast<Half*>(&place)[lane_.row % 2] = right[t];
    }
  }

  passes::BlockGroup group_;
  BlockLane lane_;
  int top_;  ///< This and the next three count blocks of 8 x 8.
  int side_;
  int rows_;
  int cols_;
  int n_;
  R* one_;
  Share* left_;
  Share* right_;
  Tile sum_;
  Tile first_{};
  Tile second_{};
};

template <class T, int Down, int Across, int Warps, int Registers>
struct BlockExponential {
  static constexpr int max_threads = 32 * Warps;
  static constexpr int max_registers = Registers;

  ops::Expm call;
  TileGrid grid;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = block.index();
    BlockWork<T, Down, Across> work(block, grid, static_cast<int>(call.a.rows_of(item)));
    work.load(Item<T>::of(call.a, item));
    const auto info = static_cast<int32_t>(exponentiate<T, RealOf<T>>(work, call.order()));
    work.store(Item<T>::of(call.x, item));
    if (call.info != nullptr && block.thread() == 0) call.info[item] = info;
  }

  static Refusal launch(const gpu::Stream& stream, const ops::Expm& call) {
    if (stream.limits.width != 32) return "it needs subgroups of 32 threads";
    if (call.order() > Warps * Down * block_side) return "the order is above its limit";
    if (!Item<T>::reaches(call.a) || !Item<T>::reaches(call.x)) return "an item spans 2^31 entries or more";
    const auto blocks = static_cast<int>((call.order() + block_side - 1) / block_side);
    const int down = (blocks + Down - 1) / Down;
    const int across = (blocks + Across - 1) / Across;
    if (down * across > Warps) return "the order is above its limit";
    const int side = (down * Down > across * Across ? down * Down : across * Across) * block_side;
    const int bytes = down * Down * across * Across * block_side * block_side * int{sizeof(T)};
    const int left = passes::reduction_bytes + round_up(side * int{sizeof(RealOf<T>)}, 128);
    return gpu::launch(stream, {call.a.batch, 32 * down * across, left + 2 * bytes},
                       BlockExponential{call, {down, across, side, left, left + bytes}});
  }
};

}  // namespace batchlas::device
