// Inverses in registers. For a small order, a team holds a whole item, which its block stages in shared memory. For a
// larger one, each warp of a block holds a slab of one item's columns, and applies the elimination steps of the other
// warps.
#include "batchlas/gpu/entries.hh"
#include "device/lu_plan.hh"
#include "ops/lu/gesv/gpu_rescue.hh"
#include "ops/lu/inv/gpu_jordan.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Lanes, int Rows, int Order>
struct TeamKernel {
  using Group = gpu::Team<Lanes>;
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int widest_team = Lanes;
  /// The small kernels get what they need themselves, as the rescue would otherwise set their count.
  static constexpr int slab_bytes = Rows * Order * sizeof(T);
  static constexpr int max_registers =
      slab_bytes <= 64
          ? 48
          : (slab_bytes > 144 || (is_complex_v<T> && Lanes > 4) ? 0 : (sizeof(T) == 4 && Rows == 2 ? 64 : 72));
  Packing packing;
  Transfer<T> in;
  Transfer<T> out;
  Slot<T> pivots;
  Slot<int> steps;
  Slot<int> origins;
  int n;
  Rescue<T> rescue;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    in.prefetch(block, packing);
    rescue.start(block);
    block.finish_copies();
    const auto local = [&](auto slot) { return packing.local(block, slot).data; };
    const LocalMatrix<T> a{local(in.slot()), local_ld<T>(Order)};
    const auto team = block.team<Lanes>();
    jordan::Slab<T, Lanes, Rows, Order> slab(
        team, {local(pivots), local(steps), local(origins)}, n,
        [&](int row, int col) { return a(Order < Lanes * Rows ? min(row, Order - 1) : row, col); });
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k) slab.advance(k);
    team.sync();
    int failure = 0;
    const auto range_check = slab.finish(0, n, failure, [&](int row, int col, T value) { a(row, col) = value; });
    packing.report(block, rescue.call().info, failure);
    const bool claimed = rescue.claim(block, team, packing.first(block) + packing.item(block), range_check);
    block.sync();
    out.store(block, packing);
    rescue.finish(block, packing.first(block), claimed ? packing.item(block) : -1);
  }
};

template <class T, int Lanes, int Rows, int Order = Lanes * Rows>
struct TeamShape {
  using Kernel = TeamKernel<T, Lanes, Rows, Order>;
  using Group = gpu::Team<Lanes>;
  using Scalar = T;
  static constexpr int height = Order;
  static constexpr int rows = Lanes * Rows;
};

template <class... Shapes>
Refusal launch_team(const gpu::Stream& stream, const Gesv& call, int lanes) {
  return launch_first_fit<Shapes...>(call.order(), lanes, [&]<class Shape>(Shape, int) {
    using T = typename Shape::Scalar;
    Packing packing(call.a.batch);
    const Slot<T> a = packing.reserve<T>(Shape::height, Shape::height);
    const Slot<T> pivots = packing.reserve<T>(Shape::rows);
    const Slot<int> steps = packing.reserve<int>(Shape::rows);
    const Slot<int> origins = packing.reserve<int>(Shape::height);
    packing.spread(stream.limits, lanes, sizeof(T));
    gpu::Grid grid = packing.grid();
    const typename Shape::Kernel kernel{
        packing, {packing, call.a, a},           {packing, call.x, a},       pivots, steps,
        origins, static_cast<int>(call.order()), {call, stream.limits, grid}};
    return gpu::launch(stream, grid, kernel);
  });
}

template <class T, int Rows>
struct BlockKernel {
  static constexpr int height = 32 * Rows;
  static constexpr int width = Rows * sizeof(T) <= 20 ? 16 : (Rows * sizeof(T) <= 32 ? 8 : 6);
  static constexpr int max_threads = height / width * 64 < 512 ? height / width * 64 : 512;
  static constexpr int max_registers = 128;
  using Slab = jordan::Slab<T, 32, Rows, width>;

  struct Shared {
    T multipliers[2][width][height];  ///< A slab writes one, while slower threads may still read the last slab's.
    T pivots[height];
    int steps[height];
    int origins[height];
  };

  Rescue<T> rescue;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const AnyMatrix& in = rescue.call().a;
    const AnyMatrix& out = rescue.call().x;
    rescue.start(block);
    const auto n = static_cast<int>(in.rows_of(block.index()));
    const int own = width * block.subgroup();
    Shared& shared = *block.shared<Shared>();
    const T* const source = gpu::address<T>(in, {0, own, block.index()});
    Slab slab(block.team<32>(), {shared.pivots, shared.steps, shared.origins}, n, [&](int row, int c) {
      return row < n && own + c < n ? gpu::load(source + row * in.inc + c * in.ld) : T{};
    });
    BATCHLAS_ROLLED
    for (int first = 0; first < n; first += width) {
      auto& board = shared.multipliers[first / width % 2];
      const int count = min(n - first, int{width});
      BATCHLAS_ROLLED
      for (int c = 0; first == own && c < count; ++c) {
        const typename Slab::Step step = slab.advance(first + c);
        BATCHLAS_UNROLL
        for (int r = 0; r < Rows; ++r) board[c][slab.row(r)] = step.multipliers[r];
      }
      block.sync();
      BATCHLAS_ROLLED
      for (int c = 0; first != own && own < n && c < count; ++c) {
        typename Slab::Step step{shared.origins[first + c], {}};
        BATCHLAS_UNROLL
        for (int r = 0; r < Rows; ++r) step.multipliers[r] = board[c][slab.row(r)];
        slab.apply(step);
      }
    }
    int failure = 0;
    T* const target = out.item<T>(block.index());
    const auto range_check = slab.finish(own, min(n - own, int{width}), failure, [&](int row, int col, T value) {
      gpu::store(target + row * out.inc + col * out.ld, value);
    });
    if (int32_t* const info = rescue.call().info; info != nullptr && block.thread() == 0) info[block.index()] = failure;
    const bool claimed = rescue.claim(block, block.team<32>(), block.index(), range_check);
    block.sync();
    rescue.finish(block, block.index(), claimed ? 0 : -1);
  }
};

template <class T, int Rows>
Refusal launch_block(const gpu::Stream& stream, const Gesv& call) {
  using Kernel = BlockKernel<T, Rows>;
  const int slabs = round_up(call.order() == 0 ? 1 : static_cast<int>(call.order()), Kernel::width) / Kernel::width;
  gpu::Grid grid{call.a.batch, slabs * stream.limits.width, sizeof(typename Kernel::Shared)};
  const Kernel kernel{{call, stream.limits, grid, /*wanted=*/8}};
  return gpu::launch(stream, grid, kernel);
}

}  // namespace

Refusal inv_thread(const gpu::Stream& stream, const Gesv& call, const select::Knobs& /*knobs*/) {
  if (const Refusal refusal = order_refusal<gpu::Alone>(call.order())) return refusal;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch_team<TeamShape<T, 1, 4>>(stream, call, 1); });
}

Refusal inv_team(const gpu::Stream& stream, const Gesv& call, const select::Knobs& knobs) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if constexpr (sizeof(T) == 16) {
      return launch_team<TeamShape<T, 4, 2>, TeamShape<T, 8, 2, 12>, TeamShape<T, 8, 2>, TeamShape<T, 16, 1>,
                         TeamShape<T, 16, 2, 18>, TeamShape<T, 32, 1, 24>, TeamShape<T, 32, 1>>(stream, call,
                                                                                                knobs["lanes"]);
    } else {
      constexpr int lanes = 4 * sizeof(T);
      using Tallest = TeamShape<T, lanes, lanes == 16 ? 3 : 2, lanes == 16 ? 48 : 36>;
      return launch_team<TeamShape<T, 4, 2>, TeamShape<T, 4, 3>, TeamShape<T, 8, 2>, TeamShape<T, 8, 3>,
                         TeamShape<T, 16, 1>, TeamShape<T, 16, 2>, TeamShape<T, 32, 1>, Tallest>(stream, call,
                                                                                                 knobs["lanes"]);
    }
  });
}

Refusal inv_block(const gpu::Stream& stream, const Gesv& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) -> Refusal {
    if (call.order() <= 64) return launch_block<T, 2>(stream, call);
    if (call.order() <= 96) return launch_block<T, 3>(stream, call);
    if constexpr (sizeof(T) <= 8) {
      if (call.order() <= 128) return launch_block<T, 4>(stream, call);
    }
    if constexpr (sizeof(T) == 4) {
      if (call.order() <= 160) return launch_block<T, 5>(stream, call);
    }
    return "the item does not fit in a block's registers";
  });
}

}  // namespace batchlas::ops
