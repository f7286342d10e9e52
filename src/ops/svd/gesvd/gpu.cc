// One-sided Jacobi in shared memory, in the order of an odd-even transposition sort. A worker of a few lanes holds the
// column of an odd position in registers, with its column of V. In each round it loads one of its two neighbours,
// rotates the pair, stores the one that it held and keeps the other. A block has one item or several.
#include "passes/gpu.hh"
#include "batchlas/device/detail/packing.hh"
#include "ops/svd/gesvd/kernel_extremes.hh"
#include "ops/svd/gesvd/kernel_jacobi.hh"
#include "ops/svd/gesvd/kernel_products.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int most_threads = 512;
/// A flag for each thread, and two for each team of 32.
constexpr int vote_bytes = 2 * most_threads / 32 + most_threads;

/// The threads of one item, in step with the whole block.
class ItemThreads {
 public:
  BATCHLAS_DEVICE ItemThreads(gpu::Block block, int lane, int size) : block_(block), lane_(lane), size_(size) {}

  BATCHLAS_DEVICE int lane() const { return lane_; }
  BATCHLAS_DEVICE int size() const { return size_; }
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const { block_.sync(line); }

  BATCHLAS_DEVICE bool any(bool vote) {
    const auto team = block_.team<32>();
    bool* const votes = block_.shared<bool>(turn_);
    turn_ = most_threads / 32 - turn_;
    vote = team.ballot(vote) != 0;
    if (team.lane() == 0) votes[team.index()] = vote;
    sync();
    for (int other = 0; other < block_.threads() / 32; ++other) vote |= votes[other];
    return vote;
  }

 private:
  gpu::Block block_;
  int lane_;
  int size_;
  int turn_ = 0;
};

template <class T>
struct JacobiKernel {
  using R = RealOf<T>;
  static constexpr int max_threads = most_threads;

  Gesvd call;
  SvdLayout layout;
  Divider lanes;  ///< Of an item.
  int items;      ///< Of a block.
  int parts;      ///< The lanes of a worker.
  int chunks;     ///< Of a column, in each of those.

  BATCHLAS_DEVICE SvdItem<T> item_at(gpu::Block block, int index) const {
    return {call, layout, index < items ? block.index() * items + index : call.a.batch,
            block.shared<char>(vote_bytes + index * layout.bytes)};
  }

  /// Calls `visit(i, j)` over this thread's share of an item of `operand`, in the order of memory.
  template <class Visit>
  BATCHLAS_DEVICE static void each_entry(const ItemThreads& group, const AnyMatrix& operand, const Visit& visit) {
    each_place(group, static_cast<int>(operand.rows), static_cast<int>(operand.cols), operand.lies_by_rows(), visit);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int index = lanes.quotient(block.thread());
    ItemThreads group(block, block.thread() - index * lanes.divisor(), lanes.divisor());
    if (call.a.ragged() && skips_empty_items(block, group)) return;
    for (int at = block.thread(); at < items * layout.bytes / 16; at += block.threads())
      block.shared<Chunk<T>>(vote_bytes)[at] = {};
    block.sync();
    const SvdItem<T> item = item_at(block, index);
    each_entry(group, call.a, [&](int i, int j) { item.load(i, j); });
    block.sync();
    const R unit = item.start(group);
    const int rounds = items == 1 ? item_at(block, 0).cols() : static_cast<int>(call.short_side());
    bool converged;
    if (chunks <= 2) {
      converged = chunks == 1 ? iterate<1>(block, group, item, rounds) : iterate<2>(block, group, item, rounds);
    } else {
      converged = chunks == 3 ? iterate<3>(block, group, item, rounds) : iterate<4>(block, group, item, rounds);
    }
    item.finish(group, unit, converged);
    each_entry(group, call.u, [&](int i, int j) { item.store(false, i, j); });
    each_entry(group, call.v, [&](int i, int j) { item.store(true, i, j); });
    if (!call.products()) return;
    block.sync();
    item.template write_products<SvdProducts<T, true>>(group, exponent_of(unit), item.status(unit, converged));
  }

  /// If no item of the block has a row or a column, it reports success for them and returns true.
  BATCHLAS_DEVICE bool skips_empty_items(gpu::Block block, ItemThreads& group) const {
    const int64_t item = block.index() * items + block.thread();
    const bool present = block.thread() < items && item < call.a.batch;
    if (group.any(present && call.a.rows_of(item) + call.a.cols_of(item) > 0)) return false;
    if (present && call.info != nullptr) call.info[item] = 0;
    if (present && call.inverse.x.given() && !call.inverse.is_settled(item))
      truncate<R>(call.inverse, item, nullptr, 0, 0, false);
    return true;
  }

  /// A lane's chunks of a column of G, and of V.
  template <int Chunks>
  struct Columns {
    Chunk<T> g[Chunks];
    Chunk<T> v[Chunks];
  };

  template <int Chunks>
  BATCHLAS_DEVICE bool iterate(gpu::Block block, ItemThreads& group, const SvdItem<T>& item, int rounds) const {
    constexpr int size = Chunk<T>::size;
    const gpu::Lanes worker(block, parts);
    const int number = group.lane() / parts;
    const int n = item.cols();
    const int step = parts * size;
    const int v_rows = layout.v_ld > 0 ? n - worker.lane() * size : 0;
    T* const g = &item.g()[worker.lane() * size];
    T* const v = &item.v()[worker.lane() * size];
    const auto move = [&](Columns<Chunks>& columns, int col, bool store) {
      BATCHLAS_UNROLL
      for (int q = 0; q < Chunks; ++q) {
        auto& in_g = reinterpret_cast<Chunk<T>&>(g[col * layout.g_ld + q * step]);
        auto& in_v = reinterpret_cast<Chunk<T>&>(v[col * layout.v_ld + q * step]);
        store ? in_g = columns.g[q] : columns.g[q] = in_g;
        if (q * step < v_rows) store ? in_v = columns.v[q] : columns.v[q] = in_v;
      }
    };
    // The even positions are the first columns.
    const int home = (n + 1) / 2 + number;
    Columns<Chunks> held{};
    Columns<Chunks> other{};
    if (home < n) move(held, home, false);

    const SvdLimits<R> limits(item.rows(), n);
    bool* const flags = block.shared<bool>(vote_bytes - most_threads) + block.thread() - group.lane();
    bool working = n > 1;
    for (int sweep = 0; group.any(working) && sweep < svd_sweep_limit; ++sweep) {
      bool noticed = false;
      BATCHLAS_ROLLED
      for (int round = 0; round < rounds; ++round) {
        const int col = number + (round & 1);
        const bool active = working && round < n && home < n && 2 * col < n;
        if (active) move(other, col, false);
        ColumnPair<T> pair;
        BATCHLAS_UNROLL
        for (int i = 0; i < Chunks * size; ++i) pair.see(held.g[i / size][i % size], other.g[i / size][i % size]);
        pair = worker.reduce(pair, [](ColumnPair<T> a, ColumnPair<T> b) { return a + b; });
        if (active) {
          const bool needed = pair.template needs_rotation<R>(limits.orthogonal);
          const Rotation<T> rotation = JacobiRotation<T>(needed, pair.xx, pair.yx, pair.yy).rotation;
          noticed |= needed && pair.is_noticeable(limits.noticeable, rotation);
          const SteadyRotation<T> steady(rotation);
          rotate(steady, held.g, other.g);
          if (layout.v_ld > 0) rotate(steady, held.v, other.v);
          move(other, col, true);
        }
        if (round + 1 == rounds) flags[group.lane()] = noticed;
        group.sync();
      }
      noticed = false;
      for (int lane = 0; working && lane < n / 2 * parts; lane += parts) noticed |= flags[lane];
      working = noticed;
    }
    if (home < n) move(held, home, true);
    group.sync();
    return !working;
  }

  /// Rotates two columns, and also swaps them.
  template <int Chunks>
  BATCHLAS_DEVICE static void rotate(const SteadyRotation<T>& rotation, Chunk<T> (&held)[Chunks],
                                     Chunk<T> (&other)[Chunks]) {
    BATCHLAS_UNROLL
    for (int i = 0; i < Chunks * Chunk<T>::size; ++i) {
      T& first = held[i / Chunk<T>::size][i % Chunk<T>::size];
      T& second = other[i / Chunk<T>::size][i % Chunk<T>::size];
      T x = first;
      T y = second;
      rotation.apply(x, y);
      first = y;
      second = x;
    }
  }
};

template <class T>
Refusal launch(const gpu::Stream& stream, const Gesvd& call, int chunk_limit) {
  constexpr int size = Chunk<T>::size;
  if (call.long_side() > 32 * chunk_limit * size) return "a column does not fit in the registers of 32 lanes";
  const auto chunks_of = [](int64_t rows, int parts) {
    return static_cast<int>((rows + parts * size - 1) / (parts * size));
  };
  int parts = 1;
  while (chunks_of(call.long_side(), parts) > chunk_limit) parts *= 2;
  const int chunks = chunks_of(call.long_side(), parts) > 0 ? chunks_of(call.long_side(), parts) : 1;
  const int workers = call.short_side() > 1 ? static_cast<int>(call.short_side() / 2) : 1;
  const int lanes = workers * parts;

  // Eight neighbouring lanes touch eight different banks of 16 bytes, whichever workers and items they belong to.
  const auto ld = [&](int count) { return (parts < 8 ? count | 1 : count) * parts * size; };
  SvdLayout layout(call, ld(chunks), ld(chunks_of(call.short_side(), parts)));
  while ((layout.bytes / 16 - workers * layout.g_ld / size) % 8 != 0) layout.bytes += 16;

  // Takes the block size that leaves the fewest lanes idle, unless fewer blocks would then fit on a multiprocessor.
  const gpu::Limits& limits = stream.limits;
  int items = 1;
  for (int threads = limits.width; threads <= 128 && threads <= limits.threads; threads += limits.width) {
    const int more = threads / lanes;
    const bool fits =
        more * layout.bytes <= limits.shared_bytes / 4 && call.a.batch >= int64_t{4} * more * limits.multiprocessors;
    const bool uniform = !call.a.ragged() || lanes < 16;
    if (fits && uniform && 16 * more * round_up(items * lanes, limits.width) > 17 * items * threads) items = more;
  }
  const gpu::Grid grid{(call.a.batch + items - 1) / items, round_up(items * lanes, limits.width),
                       vote_bytes + items * layout.bytes};
  return gpu::launch(stream, grid, JacobiKernel<T>{call, layout, Divider(lanes), items, parts, chunks});
}

}  // namespace

Refusal gesvd_jacobi(const gpu::Stream& stream, const Gesvd& call, const select::Knobs& knobs) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T>(stream, call, knobs["chunks"]); });
}

}  // namespace batchlas::ops

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::SortSides&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const OnReals<ops::TakeExtremes>&);
