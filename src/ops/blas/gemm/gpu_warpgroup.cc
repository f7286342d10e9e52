// Products of floats on Hopper's tensor cores, at full accuracy. A float is exactly the sum of three bfloat16 numbers,
// and the six largest of the nine products of those leave out less than a rounding error. The tensor cores round
// towards zero, so each slice of the depth has a sum of its own, which is added to the total outside them (Ootomo and
// Yokota, 2022).
//
// Two warpgroups are producers, which take turns to load a slice and to split it into a ring of stages. Two are
// consumers, which have half of a tile's rows each. Eight rows of a complex factor are eight rows of real parts and
// then eight of imaginary ones, so that one thread gets all four products of two entries.
#include "batchlas/gpu/squad.hh"
#include "ops/blas/gemm/gpu_tiling.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int real_side = 128;
constexpr int depth = 32;
/// Below this depth, rounding towards zero would more than double the error.
constexpr int least_depth = 16;
constexpr int stages = 4;
using Mma = gpu::WarpgroupMma;

/// A slice of one factor in shared memory.
struct Parts {
  alignas(Mma::alignment) uint32_t pairs[3][real_side * depth / 2];
};

/// Finds whether any float but 0 is so small that its last part underflows.
class TinyFinder {
 public:
  BATCHLAS_DEVICE void see(float x) { least_ = min(least_, 2 * gpu::bit_cast<uint32_t>(x) - 1); }
  BATCHLAS_DEVICE bool found() const { return least_ < 2 * gpu::bit_cast<uint32_t>(0x1p-109F); }

 private:
  uint32_t least_ = ~0U;  ///< Of the bits without the sign, less 1, which makes 0 the largest.
};

/// A producer's share of a slice of one factor, as pairs along the depth. Neighbouring threads read neighbouring
/// memory.
template <class T>
class Share {
 public:
  static constexpr int parts = is_complex_v<T> ? 2 : 1;
  static constexpr int side = real_side / parts;

  /// A slice that `crosses` a diagonal lies both ways, so a warp takes eight rows of eight columns at a time.
  BATCHLAS_DEVICE void aim(unsigned thread, const FactorBatch<T>& factor, bool crosses) {
    const bool by_rows = factor.by_rows;
    by_rows_ = by_rows || crosses;
    conjugate_ = factor.conjugate && !crosses;
    row_ = static_cast<int>(by_rows ? thread / (depth / 2) : thread % side);
    col_ = static_cast<int>(by_rows ? thread % (depth / 2) * 2 : thread / side * 2 * count);
    if (!crosses) return;
    row_ = static_cast<int>(thread % 32 / 4);
    col_ = static_cast<int>(thread / 32 * 8 + thread % 4 * 2);
  }

  /// Takes the corner of `from`, which is a part of `factor`, and zeros beyond its `rows` and `cols`.
  BATCHLAS_DEVICE void load(const FactorBatch<T>& factor, Item<T> from, int rows, int cols) {
    const Item<T> own{from.from(row_, col_).data, by_rows_ ? row_step * from.inc : 2 * from.ld, from.ld};
    const auto end = [&](int e) {
      const int inside = by_rows_ ? (rows - row_ + row_step - 1) >> 3 : (cols - col_ - e + 1) >> 1;
      return row_ < rows && col_ + e < cols ? inside : 0;
    };
    if (factor.wide && (is_complex_v<T> || by_rows_) && (cols >= depth || cols % 2 == 0)) {
      const int pairs = end(0);
      BATCHLAS_UNROLL
      for (int i = 0; i < count; ++i) {
        if constexpr (is_complex_v<T>) {
          x_[i] = i < pairs ? Pair<T>{{*own.address(i, 0), *own.address(i, 1)}} : Pair<T>{};
        } else {
          x_[i] = i < pairs ? *reinterpret_cast<const Pair<T>*>(own.address(i, 0)) : Pair<T>{};
        }
      }
      return;
    }
    if (rows >= side && cols >= depth) return each([&](T& entry, int i, int e) { entry = own.get(i, e); });
    const int ends[2] = {end(0), end(1)};
    each([&](T& entry, int i, int e) { entry = i < ends[e] ? own.get(i, e) : T{}; });
  }

  /// Takes a slice that crosses a diagonal, from `column(row, col)`.
  template <class ColumnAt>
  BATCHLAS_DEVICE void expand(const ColumnAt& column) {
    const decltype(column(0, 0)) own[2] = {column(row_, col_), column(row_, col_ + 1)};
    each([&](T& entry, int i, int e) { entry = own[e].loaded(row_step * i); });
    if constexpr (is_complex_v<T>) each([&](T& entry, int i, int e) { entry = own[e].amended(entry, row_step * i); });
  }

  BATCHLAS_DEVICE bool has_tiny() {
    TinyFinder finders[2];
    each([&](T entry, int /*i*/, int e) {
      finders[e].see(real(entry));
      if constexpr (is_complex_v<T>) finders[e].see(imag(entry));
    });
    return finders[0].found() || finders[1].found();
  }

  BATCHLAS_DEVICE void split(Parts& to) const {
    const int row = row_ / 8 * 8 * parts + row_ % 8;
    BATCHLAS_UNROLL
    for (int index = 0; index < parts * count; index += 4) {
      const int first = index % count;
      const int part = index / count;
      Run<uint32_t, 4> terms[3];
      BATCHLAS_UNROLL
      for (int i = 0; i < 4; ++i) {
        const auto part_of = [&](T x) { return part == 0 ? real(x) : imag(conj_if(conjugate_, x)); };
        float rest[2] = {part_of(x_[first + i].x[0]), part_of(x_[first + i].x[1])};
        BATCHLAS_UNROLL
        for (auto& term : terms) {
          const auto pair = gpu::Bfloat16Pair::of(rest[0], rest[1]);
          term[i] = pair.bits;
          rest[0] -= pair.first();
          rest[1] -= pair.second();
        }
      }
      uint32_t* const own = &to.pairs[0][16 * 8 * part];
      const int by_rows = Mma::place_of(row, col_ / 2);
      const int by_cols = Mma::place_of(row, col_ / 2 + first);
      constexpr int size = real_side * depth / 2;
      BATCHLAS_UNROLL
      for (int at = 0; at < 12; ++at) {
        if (by_rows_) own[at / 4 * size + by_rows + 16 * parts * row_step * (first + at % 4)] = terms[at / 4][at % 4];
      }
      BATCHLAS_UNROLL
      for (int term = 0; term < 3; ++term) {
        if (!by_rows_) reinterpret_cast<Run<uint32_t, 4>&>(own[term * size + by_cols]) = terms[term];
      }
    }
  }

 private:
  static constexpr int count = side * depth / (2 * Mma::threads);
  static constexpr int row_step = 8;

  template <class Visit>
  BATCHLAS_DEVICE void each(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int at = 0; at < 2 * count; ++at) visit(x_[at / 2].x[at % 2], at / 2, at % 2);
  }

  bool by_rows_;
  bool conjugate_;
  int row_;
  int col_;
  Pair<T> x_[count];
};

template <class T>
class Kernel {
 public:
  static constexpr int max_threads = 4 * Mma::threads;

  static Refusal launch(const gpu::Stream& stream, const Product& call) {
    if (call.a.cols < least_depth) return "the depth is below 16";
    if (const Refusal refusal = Tiles::refusal(stream, call)) return refusal;
    const Kernel kernel(stream, call);
    return gpu::launch(stream, {kernel.tiles_.blocks(), max_threads, sizeof(Shared) + Mma::alignment}, kernel);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    if (gpu::compiles_warpgroups) {
      const auto start = static_cast<unsigned>(reinterpret_cast<uintptr_t>(block.shared<char>()));
      Shared& shared = *block.shared<Shared>(static_cast<int>(-start % Mma::alignment));
      if (block.thread() == 0) shared.consumers.expect(Tiles::consumers);
      shared.ring.open(block, Mma::threads, Tiles::consumers);
      const int group = block.team<32>().broadcast(block.thread() / Mma::threads, 0);
      if (group < 2) {
        gpu::set_registers<152, true>();
        consume(block, shared, group);
      } else {
        gpu::set_registers<104, false>();
        produce(block, shared, group - 2);
      }
    }
  }

 private:
  static constexpr int parts = Share<T>::parts;
  static constexpr int half = Share<T>::side / 2;
  using Tiles = Tiling<T, Share<T>::side, depth>;
  using Place = typename Tiles::Place;

  struct Stage {
    Parts left;
    Parts right;
    /// Whether each warp has split a tiny entry.
    alignas(4) struct {
      bool each[Mma::threads / 32];
    } tiny;
  };

  struct Shared {
    Stage stages[ops::stages];
    gpu::Ring<ops::stages> ring;
    gpu::Gate consumers;
  };

  struct Layout {
    static constexpr int count = Mma::sums / (parts * parts);
    static constexpr int together = 32 / parts;
    BATCHLAS_DEVICE static constexpr int row_of(int index) { return parts == 1 ? Mma::row_of(index) : 0; }
    BATCHLAS_DEVICE static constexpr int col_of(int index) { return index / (4 / parts) * 8 + index % 2; }
  };
  using Totals = T[Layout::count];

  Kernel(const gpu::Stream& stream, const Product& call) : tiles_(stream, call) {}

  BATCHLAS_DEVICE bool shares_slices(const Place& place) const {
    return tiles_.shares_slices(place) && tiles_.left(place, 0, 0).conjugate == tiles_.right(0).conjugate;
  }

  BATCHLAS_DEVICE void produce(gpu::Block block, Shared& shared, unsigned group) const {
    const auto team = block.team<32>();
    const unsigned thread = block.thread() % Mma::threads;
    typename Tiles::Cursor next(tiles_, block);
    Share<T> left{};
    Share<T> right{};
    bool holds_right = false;
    uint32_t found = 0;
    // One factor is loaded while the other is split. A thread can wait only for all of its loads, so it inspects what
    // has arrived before it starts more.
    BATCHLAS_ROLLED
    for (unsigned turn = group;; turn += 2) {
      const bool goes_on = next.advance(turn == group ? static_cast<int>(group) + 1 : 2);
      const Place& place = next.place;
      const int k = next.k;
      found |= team.ballot(right.has_tiny());
      if (goes_on) {
        const auto& a = tiles_.left(place, next.term, k);
        const bool crosses = tiles_.crosses(place, k);
        left.aim(thread, a, crosses);
        if (crosses) {
          left.expand([&](int row, int col) { return typename Tiles::Column(tiles_, place, 0, row, k + col); });
        } else {
          left.load(a, a.item(place.item).from(place.row, k), place.rows, place.end - k);
        }
      }
      if (turn != group) {
        Stage& last = shared.stages[(turn - 2) % stages];
        if (holds_right) right.split(last.right);
        if (team.lane() == 0) last.tiny.each[thread / 32] = found != 0;
        shared.ring.mark_filled(turn - 2);
      }
      if (!goes_on) return;
      found = team.ballot(left.has_tiny());
      holds_right = !shares_slices(place);
      const auto& b = tiles_.right(next.term);
      right.aim(thread, b, false);
      right.load(b, b.item(place.item).from(place.col, k), holds_right ? place.cols : 0, place.end - k);
      shared.ring.await_room(turn);
      left.split(shared.stages[turn % stages].left);
    }
  }

  BATCHLAS_DEVICE void consume(gpu::Block block, Shared& shared, int group) const {
    const int top = group * half;
    gpu::Squad barrier(shared.consumers);
    unsigned turn = 0;
    tiles_.each_tile(block, [&](const Place& place) {
      tiles_.prefetch_c(block, place);
      Totals totals = {};
      Mma mma{};
      uint32_t doubtful = place.end - place.begin < least_depth;
      BATCHLAS_ROLLED
      for (int term = 0; term < place.terms; ++term) {
        if (is_complex_v<T> && term == 1) {
          BATCHLAS_UNROLL
          for (T& total : totals) total = total * tiles_.phase();
        }
        BATCHLAS_ROLLED
        for (int k = place.begin; k < place.end; k += depth, ++turn) {
          const Stage& stage = shared.stages[turn % stages];
          const bool busy = top < place.rows && !tiles_.vanishes(place, k, top, half);
          shared.ring.await_filled(turn);
          if (!busy) {
            shared.ring.mark_used(turn);
            continue;
          }
          mma.open(block, parts * round_up(place.rows - top, 8), parts * round_up(place.cols, 8));
          start_products(mma, stage.left, shares_slices(place) ? stage.left : stage.right, parts * top);
          doubtful |= gpu::bit_cast<uint32_t>(stage.tiny);
          mma.wait();
          shared.ring.mark_used(turn);
          add(totals, mma);
        }
      }
      const int row = top + block.thread() % Mma::threads / 32 * (16 / parts) + block.thread() % 32 / 4;
      const int col = Mma::first_col(block.thread());
      if (doubtful != 0 || !is_sound(totals)) sum_plainly(totals, place, row, col);
      tiles_.template store<Layout>(place, row, col, [&](int index) { return totals[index]; }, [&] { barrier.sync(); });
    });
  }

  /// The smallest terms come first, so that only the last two sums lose much to rounding.
  BATCHLAS_DEVICE static void start_products(Mma& mma, const Parts& left, const Parts& right, int top) {
    constexpr int terms[6][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
    BATCHLAS_UNROLL
    for (int index = 0; index < 12; ++index) {
      mma.start(&left.pairs[terms[index / 2][0]][16 * top], right.pairs[terms[index / 2][1]], index % 2, index > 0);
    }
    Mma::close();
  }

  BATCHLAS_DEVICE static void add(Totals& totals, const Mma& mma) {
    BATCHLAS_UNROLL
    for (int index = 0; index < Layout::count; ++index) {
      if constexpr (is_complex_v<T>) {
        const float* const sums = mma.d + index / 2 * 8 + index % 2;
        totals[index] = totals[index] + T{sums[0] - sums[6], sums[2] + sums[4]};
      } else {
        totals[index] += mma.d[index];
      }
    }
  }

  /// Whether no total is tiny or not finite, which the parts cannot carry.
  BATCHLAS_DEVICE static bool is_sound(const Totals& totals) {
    float zero_or_nan = 0;
    TinyFinder tiny;
    BATCHLAS_UNROLL
    for (int at = 0; at < parts * Layout::count; ++at) {
      const float total = at % parts == 0 ? real(totals[at / parts]) : imag(totals[at / parts]);
      zero_or_nan += total * 0;
      tiny.see(total);
    }
    return zero_or_nan == 0 && !tiny.found();
  }

  /// Makes this thread's totals again by plain arithmetic.
  BATCHLAS_DEVICE void sum_plainly(Totals& totals, const Place& place, int row, int col) const {
    BATCHLAS_UNROLL
    for (T& total : totals) total = {};
    BATCHLAS_ROLLED
    for (int term = 0; term < place.terms; ++term) {
      const auto& right = tiles_.right(term);
      const T factor = term + 1 < place.terms ? tiles_.phase() : make<T>(1);
      BATCHLAS_ROLLED
      for (int k = place.begin; k < place.end; ++k) {
        const typename Tiles::Column a(tiles_, place, term, row, k);
        const auto left = [&](int i) {
          const T entry = a.amended(a.loaded(i), i);
          return is_complex_v<T> && term + 1 < place.terms ? entry * factor : entry;
        };
        const T lefts[2] = {left(0), is_complex_v<T> ? T{} : left(8)};
        const Item<T> b = right.item(place.item).from(place.col + col, k);
        BATCHLAS_UNROLL
        for (int index = 0; index < Layout::count; ++index) {
          const int j = Layout::col_of(index);
          const T entry = j < place.cols - col ? conj_if(right.conjugate, b.get(j, 0)) : T{};
          totals[index] = add_product(totals[index], lefts[Layout::row_of(index) / 8], entry);
        }
      }
    }
  }

  Tiles tiles_;
};

}  // namespace

Refusal product_warpgroup(const gpu::Stream& stream, const Product& call, const select::Knobs& /*knobs*/) {
  if (real_type(call.dtype()) == DType::F64) return double_product_warpgroup(stream, call);
  return is_complex(call.dtype()) ? Kernel<Complex<float>>::launch(stream, call) : Kernel<float>::launch(stream, call);
}

}  // namespace batchlas::ops
