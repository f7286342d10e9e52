// Products of floats on Hopper's tensor cores, at full accuracy. A float is exactly the sum of three bfloat16 numbers,
// and the six largest of the nine products of those leave out less than a rounding error. The tensor cores round
// towards zero, so each slice of the depth has a sum of its own, which is added to the total outside them (Ootomo and
// Yokota, 2022).
//
// A block takes tiles of 128 x 128 in turn. Two warpgroups are consumers, which have half of a tile's rows each and
// multiply one slice. Meanwhile two are producers, which split the next slice into shared memory and load the one
// after.
#include "batchlas/gpu/warpgroup.hh"
#include "device/tile_memory.hh"
#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int side = 128;
constexpr int depth = 32;
/// Of the producers, and of the consumers.
constexpr int threads = 256;
/// The padding puts the strips in different banks.
constexpr int strip_bytes = 16 * side + 32;
using Mma = gpu::WarpgroupMma<strip_bytes>;

/// A slice of one factor in shared memory.
struct Parts {
  alignas(16) gpu::Bfloat16Pair pairs[3][depth / 8][strip_bytes / 4];
};

/// Finds whether any float but 0 is so small that its last part underflows.
class TinyFinder {
 public:
  BATCHLAS_DEVICE void see(float x) { least_ = min(least_, 2 * gpu::bit_cast<uint32_t>(x) - 1); }
  BATCHLAS_DEVICE bool found() const { return least_ < 2 * gpu::bit_cast<uint32_t>(0x1p-109F); }

 private:
  uint32_t least_ = ~0U;  ///< Of the bits without the sign, less 1, which makes 0 the largest.
};

/// A thread's share of a slice of one factor, as pairs along the depth. Neighbouring threads read neighbouring memory.
class Share {
 public:
  /// The factor's columns are the depth, and zeros follow its `rows` and `cols`.
  BATCHLAS_DEVICE void load(unsigned thread, Item<float> factor, bool by_rows, int rows, int cols) {
    const int row = first_row(thread, by_rows);
    const int col = first_col(thread, by_rows);
    const Item<float> own{factor.from(row, col).data, by_rows ? row_step * factor.inc : 2 * factor.ld, factor.ld};
    if (rows == side && cols >= depth) {
      BATCHLAS_UNROLL
      for (int at = 0; at < 2 * count; ++at) x_[at / 2][at % 2] = own.get(at / 2, at % 2);
      return;
    }
    BATCHLAS_UNROLL
    for (int e = 0; e < 2; ++e) {
      const int inside = by_rows ? (rows - row + row_step - 1) >> 4 : (cols - col - e + 1) >> 1;
      const int end = row < rows && col + e < cols ? inside : 0;
      BATCHLAS_UNROLL
      for (int i = 0; i < count; ++i) x_[i][e] = i < end ? own.get(i, e) : 0;
    }
  }

  BATCHLAS_DEVICE void split(unsigned thread, bool by_rows, Parts& to, TinyFinder& tiny) const {
    Run<uint32_t, count> parts[3];
    BATCHLAS_UNROLL
    for (int i = 0; i < count; ++i) {
      float rest[2] = {x_[i][0], x_[i][1]};
      tiny.see(rest[0]);
      tiny.see(rest[1]);
      BATCHLAS_UNROLL
      for (auto& part : parts) {
        const auto pair = gpu::Bfloat16Pair::of(rest[0], rest[1]);
        part[i] = pair.bits;
        rest[0] -= pair.first();
        rest[1] -= pair.second();
      }
    }
    const int col = first_col(thread, by_rows);
    const int at = 4 * first_row(thread, by_rows) + col % 8 / 2;
    const auto each = [&](const auto& store) {
      BATCHLAS_UNROLL
      for (int index = 0; index < 3 * count; ++index)
        store(&to.pairs[index / count][col / 8][at], parts[index / count], index % count);
    };
    if (by_rows) {
      each([](gpu::Bfloat16Pair* first, const auto& part, int i) { first[4 * row_step * i].bits = part[i]; });
    } else {
      each([](gpu::Bfloat16Pair* first, const auto& part, int i) {
        if (i % 4 == 0)
          reinterpret_cast<Run<uint32_t, 4>&>(first[i / 4 * (strip_bytes / 4)]) = {
              {part[i], part[i + 1], part[i + 2], part[i + 3]}};
      });
    }
  }

 private:
  static constexpr int count = side * depth / (2 * threads);
  static constexpr int row_step = side / count;

  BATCHLAS_DEVICE static int first_row(unsigned thread, bool by_rows) {
    return static_cast<int>(by_rows ? thread / (depth / 2) : thread % side);
  }
  BATCHLAS_DEVICE static int first_col(unsigned thread, bool by_rows) {
    return static_cast<int>(by_rows ? thread % (depth / 2) * 2 : thread / side * 2 * count);
  }

  float x_[count][2];
};

class Kernel {
 public:
  static constexpr int max_threads = 2 * threads;

  static Refusal launch(const gpu::Stream& stream, const Product& call) {
    Kernel kernel;
    kernel.call_ = call;
    kernel.left_by_rows_ = call.a.lies_by_rows();
    kernel.right_by_rows_ = call.b.transposed().lies_by_rows();
    const int64_t down = (call.out.rows + side - 1) / side;
    const int64_t tiles =
        call.result == Form::General ? down * ((call.out.cols + side - 1) / side) : down * (down + 1) / 2;
    if (tiles * call.out.batch > 1 << 30) return "it has more than 2^30 tiles";
    kernel.down_ = static_cast<int>(down);
    kernel.tiles_ = static_cast<int>(tiles);
    kernel.tasks_ = static_cast<int>(tiles * call.out.batch);
    kernel.blocks_ = static_cast<int>(least(kernel.tasks_, stream.limits.multiprocessors));
    return gpu::launch(stream, {kernel.blocks_, max_threads, sizeof(Shared)}, kernel);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int group = block.team<32>().broadcast(block.thread() / Mma::threads, 0);
    if (group < 2) {
      gpu::set_registers<160, true>();
      consume(block, group * Mma::rows);
    } else {
      gpu::set_registers<96, false>();
      produce(block);
    }
  }

 private:
  struct Stage {
    Parts left;
    Parts right;
    /// In a tile's last slice: whether each warp has split a tiny entry for that tile.
    alignas(8) struct {
      bool each[threads / 32];
    } tiny;
  };

  struct Shared {
    Stage stages[2];
  };

  struct Place {
    int task;
    int item;
    int row;
    int col;
    int rows;
    int cols;
    int k;
  };

  /// The one barrier, after a slice is split and before it is multiplied.
  BATCHLAS_DEVICE static void hand_over(gpu::Block block) { block.sync(); }

  BATCHLAS_DEVICE void produce(gpu::Block block) const {
    const auto team = block.team<32>();
    const unsigned thread = block.thread() - threads;
    Place place = place_of(static_cast<int>(block.index()));
    TinyFinder tiny;
    for (int turn = 0; place.task < tasks_; turn ^= 1) {
      Share left;
      Share right;
      const int cols = static_cast<int>(call_.a.cols) - place.k;
      left.load(thread, left_of(place).from(0, place.k), left_by_rows_, place.rows, cols);
      right.load(thread, right_of(place).from(0, place.k), right_by_rows_, place.cols, cols);
      if (place.k > 0 || place.task != block.index()) hand_over(block);
      Stage& stage = block.shared<Shared>()->stages[turn];
      left.split(thread, left_by_rows_, stage.left, tiny);
      right.split(thread, right_by_rows_, stage.right, tiny);
      place.k += depth;
      if (cols > depth) continue;
      const bool found = team.ballot(tiny.found()) != 0;
      if (team.lane() == 0) stage.tiny.each[thread / 32] = found;
      tiny = {};
      prefetch_c(block, place);
      place = place_of(place.task + blocks_);
    }
    hand_over(block);
  }

  BATCHLAS_DEVICE void consume(gpu::Block block, int top) const {
    const Shared& shared = *block.shared<Shared>();
    int turn = 0;
    for (auto task = static_cast<int>(block.index()); task < tasks_; task += blocks_) {
      const Place place = place_of(task);
      float totals[Mma::sums] = {};
      Mma mma{};
      BATCHLAS_ROLLED
      for (int k = 0; k < call_.a.cols; k += depth, turn ^= 1) {
        hand_over(block);
        mma.open(block, place.rows - top, place.cols);
        start_products(mma, shared.stages[turn], top);
        mma.wait();
        BATCHLAS_UNROLL
        for (int i = 0; i < Mma::sums; ++i) totals[i] += mma.d[i];
      }
      finish(block, place, top, totals, gpu::bit_cast<uint64_t>(shared.stages[turn ^ 1].tiny) != 0);
    }
  }

  BATCHLAS_DEVICE Place place_of(int task) const {
    const int item = task / tiles_;
    int down = task - item * tiles_;
    int across = 0;
    if (call_.result == Form::General) {
      across = down / down_;
      down -= across * down_;
    } else {
      for (; down >= down_; down -= down_ - across) ++across;
    }
    const int row = down * side;
    const int col = across * side;
    return {task,
            item,
            row,
            col,
            min(static_cast<int>(call_.out.rows) - row, side),
            min(static_cast<int>(call_.out.cols) - col, side),
            0};
  }

  BATCHLAS_DEVICE Item<float> left_of(const Place& place) const {
    return Item<float>::of(call_.a, place.item).from(place.row, 0);
  }
  BATCHLAS_DEVICE Item<float> right_of(const Place& place) const {
    return Item<float>::of(call_.b, place.item).transposed().from(place.col, 0);
  }

  BATCHLAS_DEVICE void prefetch_c(gpu::Block block, const Place& place) const {
    if (call_.beta.is_zero() || call_.c.inc != 1) return;
    const Item<float> c = Item<float>::of(call_.c, place.item).from(place.row, place.col);
    BATCHLAS_ROLLED
    for (int at = block.thread() % threads; at < place.cols * (side / 8); at += threads) {
      const int row = at % (side / 8) * 8;
      if (row < place.rows) gpu::prefetch_sector(c.address(row, at / (side / 8)));
    }
  }

  /// The smallest terms come first, so that only the last two sums lose much to rounding.
  BATCHLAS_DEVICE static void start_products(Mma& mma, const Stage& stage, int top) {
    constexpr int terms[6][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
    BATCHLAS_UNROLL
    for (int index = 0; index < 12; ++index) {
      const int strip = index % 2 * 2;
      mma.start(&stage.left.pairs[terms[index / 2][0]][strip][4 * top], stage.right.pairs[terms[index / 2][1]][strip],
                index > 0);
    }
    Mma::close();
  }

  /// Writes this thread's part of a tile. Sums that the parts cannot carry are made again by plain arithmetic.
  BATCHLAS_DEVICE void finish(gpu::Block block, const Place& place, int top, float (&totals)[Mma::sums],
                              bool tiny) const {
    const int row = top + Mma::first_row(block.thread());
    const int col = Mma::first_col(block.thread());
    int ends[2];
    BATCHLAS_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int own = row + Mma::row_of(2 * half);
      const int cols = call_.result == Form::General ? place.cols : min(place.cols, place.row + own - place.col + 1);
      ends[half] = own < place.rows ? cols - col : 0;
    }
    const auto each = [&](const auto& visit) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Mma::sums; ++i) {
        if (Mma::col_of(i) < ends[i / 2 % 2]) visit(totals[i], Mma::row_of(i), Mma::col_of(i));
      }
    };
    float zero_or_nan = 0;
    TinyFinder results;
    BATCHLAS_UNROLL
    for (const float total : totals) {
      zero_or_nan += total * 0;
      results.see(total);
    }
    if (tiny || results.found() || zero_or_nan != 0) {
      each([](float& total, int, int) { total = 0; });
      BATCHLAS_ROLLED
      for (int k = 0; k < call_.a.cols; ++k) {
        const Item<float> a = left_of(place).from(row, k);
        const Item<float> b = right_of(place).from(col, k);
        each([&](float& total, int i, int j) { total += a.get(i, 0) * b.get(j, 0); });
      }
    }
    const auto alpha = call_.alpha.as<float>();
    const auto beta = call_.beta.as<float>();
    each([&](float& total, int, int) { total *= alpha; });
    if (beta != 0) {
      const Item<float> c = Item<float>::of(call_.c, place.item).from(place.row + row, place.col + col);
      each([&](float& total, int i, int j) { total += beta * c.get(i, j); });
    }
    const Item<float> out = Item<float>::of(call_.out, place.item).from(place.row + row, place.col + col);
    each([&](float total, int i, int j) { out.put(i, j, total); });
  }

  Product call_;
  int down_;
  int tiles_;  ///< Of an item.
  int tasks_;
  int blocks_;
  bool left_by_rows_;
  bool right_by_rows_;
};

}  // namespace

Refusal product_warpgroup(const gpu::Stream& stream, const Product& call, const select::Knobs& /*knobs*/) {
  if (call.dtype() != DType::F32) return "it is for floats";
  if (call.form != Form::General || call.twofold) return "it takes one product of general factors";
  if (call.a.cols < 16) return "below a depth of 16, rounding towards zero would more than double the error";
  if (stream.limits.width != 32 || !Mma::is_available()) return "it needs Hopper's tensor cores";
  const auto reaches = Item<float>::reaches;
  if (!(reaches(call.a) && reaches(call.b) && reaches(call.c) && reaches(call.out)))
    return "an item spans 2^31 entries or more";
  return Kernel::launch(stream, call.by_columns());
}

}  // namespace batchlas::ops
